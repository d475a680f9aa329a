"""Starts with every Python that runs in the private copy.

Without a sandbox the copy has another path than the project, which an editable install knows
nothing about. So imports are redirected to the copy, and writes to the original are refused.
"""

from __future__ import annotations

import importlib.machinery
import os
import sys

TYPE_CHECKING = False  # Importing `typing` would slow every start.
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

ORIGINAL = os.environ.get("STEPSTACK_ORIGINAL", "")
COPY = os.environ.get("STEPSTACK_COPY", "")
BYTECODE = os.environ.get("STEPSTACK_BYTECODE", "")
PACKAGES = os.environ.get("STEPSTACK_PACKAGES", "")
HERE = os.path.dirname(os.path.abspath(__file__))
OWN_NAME = os.path.join("stepstack", "probe", "sitecustomize.py")

WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# For each audit event, the positions of each path that it changes and of its folder handle.
CHANGES = {
    "os.chmod": ((0, 2),),
    "os.link": ((0, 2), (1, 3)),
    "os.mkdir": ((0, 2),),
    "os.remove": ((0, 1),),
    "os.rename": ((0, 2), (1, 3)),
    "os.rmdir": ((0, 1),),
    "os.symlink": ((1, 2),),
    "os.truncate": ((0, 2),),
    "shutil.rmtree": ((0, 1),),
    "sqlite3.connect": ((0, 1),),
    "open": ((0, 3),),
}


def is_under(path: str, folder: str) -> bool:
    return os.path.normcase(path + os.sep).startswith(os.path.normcase(os.path.join(folder, "")))


def is_original(real: str) -> bool:
    ours = os.path.dirname(os.path.dirname(os.path.dirname(COPY)))  # All of our folders for it.
    return is_under(real, ORIGINAL) and not is_under(real, ours)


def redirected(path: str) -> str:
    """The same place in the copy, for a path into the project's own code."""
    real = os.path.realpath(path)
    if not is_original(real) or real == HERE or "site-packages" in real.split(os.sep):
        return path
    for prefix in (sys.prefix, sys.base_prefix):
        if is_under(real, prefix) and not is_under(ORIGINAL, prefix):
            return path
    return COPY + real[len(ORIGINAL) :]


def redirected_spec(spec: ModuleSpec | None) -> ModuleSpec | None:
    if spec is None or not spec.has_location or not spec.origin:
        return spec
    origin = redirected(spec.origin)
    if origin == spec.origin:
        return spec
    if not os.path.exists(origin):
        return None  # Deleted in the copy.
    from importlib.util import spec_from_file_location

    moved = spec_from_file_location(spec.name, origin)
    if moved and spec.submodule_search_locations:
        moved.submodule_search_locations = [redirected(p) for p in spec.submodule_search_locations]
    return moved


def redirect_finder(finder: Any) -> None:
    """Changes the finder in place, because its owner may look for it in `sys.meta_path`."""
    find = finder.find_spec
    by_path = finder is importlib.machinery.PathFinder

    def find_spec(fullname: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec: ModuleSpec | None = find(fullname, path, target)
        return spec if by_path and path is not None else redirected_spec(spec)

    # pytest keeps this on a class of its own, where a plain function would become a method.
    finder.find_spec = find_spec.__call__  # type: ignore[operator]


def find_in_copy(entry: str) -> Any:
    """A path hook, for folders that join `sys.path` or a package's path later."""
    moved = redirected(entry)
    if moved == entry:
        raise ImportError(entry)
    machinery = importlib.machinery
    return machinery.FileFinder(
        moved,
        (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
        (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
        (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
    )


def redirect_imports() -> None:
    sys.path[:] = [redirected(entry) for entry in sys.path]
    sys.path_hooks.insert(0, find_in_copy)
    sys.path_importer_cache.clear()
    built_in = (importlib.machinery.BuiltinImporter, importlib.machinery.FrozenImporter)
    for finder in sys.meta_path:
        if finder not in built_in and hasattr(finder, "find_spec") and hasattr(finder, "__dict__"):
            redirect_finder(finder)
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):  # The tables of setuptools' finder.
            for package, folder in getattr(module, "MAPPING", {}).items():
                module.MAPPING[package] = redirected(folder)
            for folders in getattr(module, "NAMESPACES", {}).values():
                folders[:] = map(redirected, folders)


def refuse_writes_to_original(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in CHANGES or (event == "open" and not arguments[2] & WRITE_FLAGS):
        return
    for position, handle in CHANGES[event]:
        path = arguments[position]
        if not isinstance(path, (str, bytes, os.PathLike)):
            continue
        path = os.fsdecode(path)
        from_handle = handle < len(arguments) and arguments[handle] not in (None, -1)
        if (os.path.isabs(path) or not from_handle) and is_original(os.path.realpath(path)):
            if event == "os.mkdir" and os.path.isdir(path):
                return
            raise PermissionError(13, "Checks run in a copy and may not change the project", path)


def keep_bytecode_of_packages() -> None:
    """Packages are read-only here, and those installed by uv would be compiled at every start."""
    machinery: Any = sys.modules["_frozen_importlib_external"]
    usual = machinery.cache_from_source

    def cache_from_source(path: Any, *arguments: Any, **options: Any) -> str:
        cached: str = usual(path, *arguments, **options)
        if "site-packages" not in cached or os.path.exists(cached):
            return cached
        folder, name = os.path.split(os.path.splitdrive(cached)[1].lstrip(os.sep))
        return os.path.join(BYTECODE, folder, name)

    machinery.cache_from_source = cache_from_source


def load_installed_packages() -> None:
    """Put the packages that a run installed before those of the project's own environment."""
    import site

    try:
        with open(os.path.join(PACKAGES, "users-prefix"), "rb") as note:
            users = os.fsdecode(note.read())
    except OSError:
        return
    # Other interpreters belong to tools, which need their own versions of packages.
    is_projects = sys.prefix == users or is_under(
        sys.prefix, os.environ.get("STEPSTACK_ROOT", HERE)
    )
    library = "Lib" if os.name == "nt" else "lib/python{}.{}".format(*sys.version_info)
    folder = os.path.normpath(os.path.join(PACKAGES, library, "site-packages"))
    if not is_projects or not os.path.isdir(folder):
        return
    before = list(sys.path)
    site.addsitedir(folder)
    added = [entry for entry in sys.path if entry not in before]
    first = next(
        (at for at, entry in enumerate(before) if entry.endswith("-packages")), len(before)
    )
    sys.path[:] = before[:first] + added + before[first:]


def run_next_sitecustomize() -> None:
    """This file hides the one that the system or the project may have."""
    others = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    # Stepstack may be checking its own source, or running inside another Stepstack.
    if spec and spec.loader and not (spec.origin or "").endswith(OWN_NAME):
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])


if __name__ == "sitecustomize":
    if BYTECODE:
        keep_bytecode_of_packages()
    if PACKAGES:
        load_installed_packages()
    if ORIGINAL and COPY:
        redirect_imports()
        sys.addaudithook(refuse_writes_to_original)
    if "STEPSTACK_UNITTEST" in os.environ:
        __import__("stepstack_unittest").install(os.environ["STEPSTACK_UNITTEST"])
    run_next_sitecustomize()
    if "STEPSTACK_COVERAGE" in os.environ:
        __import__("stepstack_lines").install(os.environ["STEPSTACK_COVERAGE"])
