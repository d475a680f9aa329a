"""Tells a missing dependency, or the sandbox, from broken code."""

import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path

from stepstack.core.findings import Finding
from stepstack.syntax.test_files import is_test_file
from stepstack.workspace.snapshot import Snapshot

NETWORK_FIX = "To let tests reach it, set `sandbox_network = true` in your user settings."

_OUTSIDE = re.compile(
    r"network is unreachable|name resolution|name or service not known|nodename nor servname"
    r"|connection ?refused|could not (connect to|resolve host|translate host)|can't connect to"
    r"|failed to (establish a new connection|lookup address)|all connection attempts failed"
    r"|connect call failed|connection to server .* failed|gaierror|read-only file system"
    r"|ECONNREFUSED|ENETUNREACH|EAI_AGAIN|\bENOTFOUND|EROFS",
    re.IGNORECASE,
)
_MISSING = re.compile(r"No module named '?([\w.]+)|Cannot find (?:module|package) '([@\w][^':]*)'")
_DEPENDENCY_FILE = re.compile(
    r"(^|/)(requirements[^/]*|[^/]*requirements|requirements/[^/]*)\.(txt|in)$"
    r"|(^|/)(pyproject\.toml|setup\.(cfg|py)|tox\.ini|Pipfile|environment\.ya?ml|package\.json)$"
)
_SOURCE_FOLDERS = ("", "src/", "lib/")


def blocked_by_sandbox(text: str) -> bool:
    return bool(_OUTSIDE.search(text))


def missing_module_in(text: str) -> str:
    found = _MISSING.search(text)
    return found[1] or found[2] if found else ""


def is_third_party(module: str, failure: Finding, tree: Snapshot) -> bool:
    """Return whether the module is not the project's, counting those still to be written."""
    name = module.partition(".")[0]
    whole_name = re.compile(rf"(^|/){re.escape(name)}(\.py$|/.*\.py$)")
    if any(name in path and whole_name.search(path) for path in tree.paths):
        return False
    if _is_declared(name, tree):
        return True
    importer = failure.frames[0].path if failure.frames else failure.path
    if importer and not is_test_file(importer):
        return True
    stem = posixpath.basename(importer).removesuffix(".py")
    named_after = f"_{name}_" in f"_{stem}_" or name == tree.root.name.replace("-", "_")
    documents = (path for path in tree.paths if path.endswith(".md") and path.count("/") <= 1)
    return not named_after and not any(f"{name}.py" in tree.peek_text(path) for path in documents)


def shadowed_packages(installed: Iterable[str], paths: Iterable[str]) -> set[str]:
    """Return those of the installed packages that `paths` are the source of."""
    tops = {
        path.removeprefix(folder).partition("/")[0].removesuffix(".py")
        for path in paths
        for folder in _SOURCE_FOLDERS
        if path.startswith(folder) and path.endswith(".py") and not is_test_file(path)
    }
    return tops.intersection(installed)


def installation_stamp(
    root: Path, folders: Iterable[str], pythons: Iterable[str]
) -> tuple[int, ...]:
    """Return a value that changes when a package is installed or removed."""
    places = [root / folder / "node_modules" for folder in folders]
    for prefix in (Path(python).parent.parent for python in pythons):
        places += [*prefix.glob("lib/python*/site-packages"), prefix / "Lib" / "site-packages"]
    return tuple(os.stat(place).st_mtime_ns for place in places if place.is_dir())


def _is_declared(name: str, tree: Snapshot) -> bool:
    spelled = re.escape(name).replace("_", "[-_.]")
    requirement = re.compile(
        rf"""(^\s*|[\[,]\s*)["']?(py|python-)?{spelled}(["'\[<>=~!; ]|$)""",
        re.IGNORECASE | re.MULTILINE,
    )
    files = filter(_DEPENDENCY_FILE.search, tree.paths)
    return any(requirement.search(tree.peek_text(path)) for path in files)
