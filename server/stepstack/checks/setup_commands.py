"""Says what the user must install so that their environment matches a change."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence

from stepstack.checks.discovery.config_files import manifest, table
from stepstack.checks.discovery.dependencies import missing_module_in
from stepstack.checks.discovery.packages import (
    cargo_dependencies,
    folder_of,
    folders_above,
    normalised,
    npm_dependencies,
    python_dependencies,
)
from stepstack.core.errors import SetupError
from stepstack.core.findings import Finding
from stepstack.core.phrases import listed
from stepstack.sandbox.packages.layer import Layer
from stepstack.sandbox.packages.python_packages import requested_packages
from stepstack.workspace.snapshot import Snapshot

_REQUIREMENTS = re.compile(r"(^|/)([^/]*requirements[^/]*|requirements/[^/]*)\.txt$")
_PYTHON_LOCKS = {"uv.lock": "uv sync", "poetry.lock": "poetry install", "pdm.lock": "pdm install"}
_NODE_LOCKS = {
    "pnpm-lock.yaml": "pnpm install",
    "yarn.lock": "yarn install",
    "bun.lock": "bun install",
    "package-lock.json": "npm install",
}
_LOCKS = _PYTHON_LOCKS | _NODE_LOCKS | {"Cargo.lock": "cargo fetch", "go.sum": "go mod download"}
_UNRESOLVED = re.compile(r'(?:stub for module named|Import) "([\w.]+)"(?! from source)')
_PACKAGE_OF_MODULE = {
    "PIL": "pillow",
    "bs4": "beautifulsoup4",
    "cv2": "opencv-python",
    "git": "gitpython",
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "attr": "attrs",
    "rest_framework": "djangorestframework",
    "MySQLdb": "mysqlclient",
}


class PackagesMissing(SetupError):
    """The checks failed for want of packages that the project declares."""

    def __init__(self, names: Sequence[str], commands: Sequence[str]) -> None:
        self.problem = f"Declared but not installed: {listed(names)}."
        spelled = " and ".join(f"`{command}`" for command in commands)
        super().__init__(f"{self.problem} The checks cannot pass yet. Run {spelled}, then resume.")


def setup_commands(old: Snapshot, new: Snapshot, layer: Layer) -> list[str]:
    """Return the commands, for the project's root, to run once `new` has replaced `old`."""
    commands: list[str] = []
    covered: set[str] = set()
    for path in sorted(new.differing(old)):
        name = path.rpartition("/")[2]
        if path not in new.paths:
            continue
        if name in _LOCKS:
            commands.append(_in_folder(folder_of(path), _LOCKS[name]))
        elif (now := _declared_in(new, path)) != (before := _declared_in(old, path)):
            added = {package: line for package, line in now.items() if before.get(package) != line}
            commands += _after_editing(new, path, added)
            covered.update(now if _REQUIREMENTS.search(path) else added)
    for modules in layer.node_modules():
        commands += _after_editing(new, folder_of(modules) + "package.json", {})
    if part := layer.parts.get("python"):
        commands += _for_other_installs(new, dict(requested_packages(part)), covered)
    return list(dict.fromkeys(commands))


def require_declared_packages(tree: Snapshot, errors: Iterable[Finding]) -> None:
    """Raise PackagesMissing if one of the errors is the import of a declared package."""
    texts = (f"{error.message}\n{error.detail}" for error in errors)
    modules = {m for text in texts for m in (missing_module_in(text), *_UNRESOLVED.findall(text))}
    # If only a part of a package is missing, the package is there and the import is wrong.
    modules = {name for name in modules if re.fullmatch(r"(@[\w.-]+/)?[\w-]+", name)}
    if not modules:
        return
    own = {
        part.removesuffix(".py") for p in tree.paths if p.endswith(".py") for part in p.split("/")
    }
    names, commands = [], []
    for path in sorted(filter(_is_manifest, tree.paths)):
        declared = _declared_in(tree, path)
        if path.endswith("package.json"):
            if wanted := sorted(modules & declared.keys()):
                specs = [f"{name}@{declared[name]}" for name in wanted]
                commands.append(_in_folder(folder_of(path), _join("npm install --no-save", specs)))
        else:
            spellings = {each for module in modules - own for each in _packages_for(module)}
            if wanted := sorted(spellings & declared.keys()):
                before = _declared_in(tree.base, path)
                lines = [line for n, line in declared.items() if n in wanted or n not in before]
                commands.append(_join(_pip(tree, path), lines))
        names += wanted
    if names:
        raise PackagesMissing(list(dict.fromkeys(names)), list(dict.fromkeys(commands)))


def _is_manifest(path: str) -> bool:
    name = path.rpartition("/")[2]
    return name in ("pyproject.toml", "package.json") or _REQUIREMENTS.search(path) is not None


def _packages_for(module: str) -> set[str]:
    name = normalised(_PACKAGE_OF_MODULE.get(module, module))
    return {name, f"py{name}", f"python-{name}", f"{name}-binary", f"{name}-headless"}


def _declared_in(tree: Snapshot, path: str) -> dict[str, str]:
    """Return each dependency that a manifest declares, by name. Other files declare none."""
    name = path.rpartition("/")[2]
    if name == "pyproject.toml":
        return python_dependencies(manifest(tree, path))
    if name == "package.json":
        return npm_dependencies(manifest(tree, path))
    if name == "Cargo.toml":
        return dict.fromkeys(cargo_dependencies(manifest(tree, path)), "")
    if name == "go.mod":
        return dict(re.findall(r"(\S+) (v\d\S*)", tree.peek_text(path)))
    if _REQUIREMENTS.search(path):
        lines = re.finditer(r"(?m)^ *(([A-Za-z0-9][\w.-]*)[^#\\\n]*)", tree.peek_text(path))
        return {normalised(line[2]): line[1].strip() for line in lines}
    return {}


def _after_editing(tree: Snapshot, path: str, added: Mapping[str, str]) -> Iterator[str]:
    """Yield the command that follows a change to a manifest's dependencies, if one is needed."""
    folder, name = folder_of(path), path.rpartition("/")[2]
    if name == "package.json":
        yield _by_lock(tree, path, _NODE_LOCKS) or _in_folder(folder, "npm install")
    elif name in ("Cargo.toml", "go.mod"):
        yield _in_folder(folder, _LOCKS["Cargo.lock" if name == "Cargo.toml" else "go.sum"])
    elif name != "pyproject.toml":
        yield from [_join(f"{_pip(tree, path)} -r", [path])] if added else []
    elif synced := _by_lock(tree, path, _PYTHON_LOCKS):
        yield synced
    elif table(manifest(tree, path), "tool", "poetry"):
        yield _in_folder(folder, "poetry install")
    elif added:
        yield _join(_pip(tree, path), added.values())


def _for_other_installs(
    tree: Snapshot, installed: Mapping[str, str], covered: set[str]
) -> list[str]:
    """Return the commands for packages that the checks used and no edited manifest brings in."""
    synced = _by_lock(tree, "pyproject.toml", _PYTHON_LOCKS)
    locked = normalised("".join(tree.peek_text(lock) for lock in _PYTHON_LOCKS))
    others = {name: v for name, v in installed.items() if normalised(name) not in covered}
    loose = [f"{n}=={v}" for n, v in others.items() if f'name = "{normalised(n)}"' not in locked]
    commands = [synced] if synced and len(loose) < len(others) else []
    return commands + ([_join(_pip(tree, ""), loose)] if loose else [])


def _by_lock(tree: Snapshot, path: str, locks: Mapping[str, str]) -> str:
    found = ((f, lock) for f in folders_above(path) for lock in locks if f + lock in tree.paths)
    return next((_in_folder(folder, locks[lock]) for folder, lock in found), "")


def _pip(tree: Snapshot, path: str) -> str:
    uses_uv = any(folder + "uv.lock" in tree.paths for folder in folders_above(path))
    return "uv pip install" if uses_uv else "pip install"


def _in_folder(folder: str, command: str) -> str:
    """Return a command that runs in the folder, and leaves the shell where it was."""
    if not folder:
        return command
    if os.name == "nt":
        return f"{_join('pushd', [folder[:-1]])} && {command} && popd"
    return f"({_join('cd', [folder[:-1]])} && {command})"


def _join(command: str, words: Iterable[str]) -> str:
    """Add words from the project's files to a command, so that each stays one plain argument."""
    plain = (re.sub(r"^-", "./-", word) for word in words if word.isprintable())
    if os.name == "nt":
        return " ".join([command, *('"' + re.sub(r'["%$`]', "'", word) + '"' for word in plain)])
    return " ".join([command, *map(shlex.quote, plain)])
