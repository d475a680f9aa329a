"""Finds a project's packages at any depth, and which of them depend on which."""

import fnmatch
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from stepstack.checks.discovery.config_files import is_auxiliary, manifest, table
from stepstack.checks.discovery.languages import EVERY_FAMILY, family_of
from stepstack.checks.discovery.makefiles import MAKEFILES
from stepstack.checks.discovery.shell_commands import folder_at
from stepstack.syntax.test_files import is_test_file
from stepstack.workspace.snapshot import Snapshot

# For each build system: the families of languages that it reads, then its manifests.
_SYSTEMS = {
    "python": ("python", "pyproject.toml setup.py pytest.ini tox.ini manage.py requirements.txt"),
    "npm": ("javascript", "package.json"),
    "go": ("go", "go.mod"),
    "cargo": ("rust", "Cargo.toml"),
    "CMake": ("c", "CMakeLists.txt"),
    "Make": (" ".join(EVERY_FAMILY), " ".join(MAKEFILES)),
    "Maven": ("java", "pom.xml"),
    "Gradle": ("java", "build.gradle build.gradle.kts settings.gradle settings.gradle.kts"),
    "sbt": ("java", "build.sbt"),
    "Ant": ("java", "build.xml"),
    "Meson": ("c", "meson.build"),
    "Autotools": ("c", "configure.ac"),
    "Bazel": ("c java", "MODULE.bazel WORKSPACE WORKSPACE.bazel"),
    ".NET": ("dotnet", ".sln .csproj .fsproj"),
    "Bundler": ("ruby", "Gemfile Rakefile"),
    "Composer": ("php", "composer.json"),
    "Mix": ("elixir", "mix.exs"),
    "SwiftPM": ("swift", "Package.swift"),
    "pub": ("dart", "pubspec.yaml"),
    "Cabal": ("haskell", ".cabal stack.yaml"),
    "Dune": ("ocaml", "dune-project"),
    "Zig": ("zig", "build.zig"),
    "Deno": ("javascript", "deno.json deno.jsonc"),
}
_MANIFESTS = {name: system for system, (_, names) in _SYSTEMS.items() for name in names.split()}
_NESTING = ("python", "npm", "go", "cargo")
"""In these, a manifest below another is a package of its own. In the rest it is part of it."""
_NPM_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")


@dataclass(frozen=True, order=True)
class Package:
    folder: str
    """Empty for the root, else ending with a slash."""
    system: str
    optional: bool = False
    """It is an example or the like, and is checked only when one of its own files changes."""

    @property
    def families(self) -> frozenset[str]:
        return frozenset(_SYSTEMS[self.system][0].split())


class Packages:
    def __init__(self, tree: Snapshot) -> None:
        self.tree = tree
        self._by_folder: defaultdict[str, list[Package]] = defaultdict(list)
        self.all: list[Package] = []
        found = {(folder_of(p), system) for p in tree.paths if (system := system_of(p))}
        if any(path.endswith((".py", ".pyi")) for path in tree.paths):
            found.add(("", "python"))
        else:
            found = {each for each in found if each[1] != "python"}
        for folder, system in sorted(found):
            if package := self._package(folder, system):
                self.all.append(package)
                self._by_folder[folder].append(package)

    def around(self, path: str) -> Iterator[Package]:
        """Yield the packages whose folder holds the path, the innermost first."""
        for folder in folders_above(path):
            yield from self._by_folder.get(folder, ())

    def owner(self, path: str, system: str) -> Package | None:
        return next((each for each in self.around(path) if each.system == system), None)

    def of(self, system: str) -> list[Package]:
        return [package for package in self.all if package.system == system]

    def inside(self, outer: Package) -> list[Package]:
        """Return the packages of the same system in folders below this one."""
        return [
            p for p in self.of(outer.system) if p != outer and p.folder.startswith(outer.folder)
        ]

    def sources(self, package: Package) -> list[str]:
        """Return the package's own source files."""
        return self._sources.get(package, [])

    def tests(self, package: Package) -> list[str]:
        """Return those of its source files that belong to its tests."""
        return [path for path in self.sources(package) if is_test_file(path)]

    def name(self, package: Package) -> str:
        """Return the name by which other packages depend on this one."""
        tree, folder = self.tree, package.folder
        if package.system == "go":
            module = re.search(r'^module\s+"?([^\s"]+)', tree.peek_text(folder + "go.mod"), re.M)
            return module[1] if module else ""
        if package.system == "python":
            data = manifest(tree, folder + "pyproject.toml")
            name = table(data, "project").get("name") or table(data, "tool", "poetry").get("name")
            return normalised(str(name or ""))
        if package.system == "cargo":
            return str(table(manifest(tree, folder + "Cargo.toml"), "package").get("name", ""))
        return str(manifest(tree, folder + "package.json").get("name", ""))

    def declared_names(self, package: Package) -> set[str]:
        """Return the names of the dependencies in the package's manifest."""
        tree, folder = self.tree, package.folder
        if package.system == "npm":
            return set(npm_dependencies(manifest(tree, folder + "package.json")))
        if package.system == "go":
            return set(re.findall(r'([^\s"]+)"?\s+v\d', tree.peek_text(folder + "go.mod")))
        if package.system == "cargo":
            return set(cargo_dependencies(manifest(tree, folder + "Cargo.toml")))
        return set(python_dependencies(manifest(tree, folder + "pyproject.toml")))

    def shares_lock(self, manifest_path: str, lock_folder: str) -> bool:
        """Return whether a lock file in that folder or above the manifest is the manifest's own."""
        folder, system = folder_of(manifest_path), system_of(manifest_path) or ""
        return folder == lock_folder or self._is_member(folder, system)

    @cached_property
    def _sources(self) -> dict[Package, list[str]]:
        by_place: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        for path in self.tree.paths:
            if family := family_of(path):
                by_place[folder_of(path), family].append(path)
        sources: defaultdict[Package, list[str]] = defaultdict(list)
        for (folder, family), paths in by_place.items():
            around = [each for each in self.around(folder) if family in each.families]
            for package in {each.system: each for each in reversed(around)}.values():
                sources[package] += paths
        return sources

    def _package(self, folder: str, system: str) -> Package | None:
        if not folder:
            return Package(folder, system)
        outer = self.owner(folder, system)
        if outer and system not in _NESTING:
            return None
        if self._is_member(folder, system):
            return Package(folder, system)
        if is_test_file(folder + "_") or re.search(
            r"(^|/)(_?vendor|fixtures?|templates?)/", folder
        ):
            return None
        if system == "python" and not self._is_python_project(folder):
            return None
        if system == "npm" and manifest(self.tree, folder + "package.json").keys() <= {"type"}:
            return None  # It only tells Node which kind of modules the folder holds.
        return Package(folder, system, optional=is_auxiliary(folder))

    def _is_python_project(self, folder: str) -> bool:
        paths = self.tree.paths
        if folder + "manage.py" in paths:
            return True
        if folder + "__init__.py" in paths:
            return False
        if any(folder + name in paths for name in ("pyproject.toml", "pytest.ini", "tox.ini")):
            return True
        if folder + "setup.py" in paths:
            return "setup(" in self.tree.peek_text(folder + "setup.py")
        # A requirements.txt alone marks a project only where nothing above claims the folder.
        claims = ("pyproject.toml", "setup.py", "pytest.ini", "tox.ini", "conftest.py", "manage.py")
        return not any(
            above + name in paths for above in folders_above(folder[:-1]) for name in claims
        )

    def _is_member(self, folder: str, system: str) -> bool:
        for above in folders_above(folder[:-1]):
            patterns = workspace_patterns(self.tree, above, system)
            relative = folder[len(above) : -1]
            matching = [p for p in patterns if _matches(relative, p.lstrip("!"))]
            if matching and not any(pattern.startswith("!") for pattern in matching):
                return True
        return False


def workspace_patterns(tree: Snapshot, folder: str, system: str) -> list[str]:
    """Return the patterns by which a workspace in this folder names its members."""
    found: Any = None
    if system == "npm":
        found = manifest(tree, folder + "package.json").get("workspaces")
        found = found or manifest(tree, folder + "pnpm-workspace.yaml")
        found = found.get("packages") if isinstance(found, dict) else found
    elif system == "cargo":
        found = table(manifest(tree, folder + "Cargo.toml"), "workspace").get("members")
    elif system == "python":
        data = manifest(tree, folder + "pyproject.toml")
        found = table(data, "tool", "uv", "workspace").get("members")
    return [str(pattern) for pattern in found] if isinstance(found, list) else []


def npm_dependencies(data: dict[str, Any]) -> dict[str, str]:
    return {name: str(v) for key in _NPM_DEPENDENCIES for name, v in table(data, key).items()}


def cargo_dependencies(data: dict[str, Any]) -> Iterator[str]:
    for holder in (data, *table(data, "target").values()):
        for key in ("dependencies", "dev-dependencies", "build-dependencies"):
            for name, value in table(holder, key).items():
                yield str(value.get("package", name)) if isinstance(value, dict) else name


def python_dependencies(data: dict[str, Any]) -> dict[str, str]:
    """Return each requirement in a pyproject.toml by its package's name."""
    project, poetry = table(data, "project"), table(data, "tool", "poetry")
    groups = [project.get("dependencies"), *table(project, "optional-dependencies").values()]
    groups += [
        *table(data, "dependency-groups").values(),
        table(data, "tool", "uv").get("dev-dependencies"),
    ]
    holders = (poetry, *table(poetry, "group").values())
    groups += [[n for n in table(each, "dependencies") if n != "python"] for each in holders]
    lines = [line for group in groups if isinstance(group, list) for line in group]
    found = (re.match(r"\s*([\w.-]+).*", line) for line in lines if isinstance(line, str))
    return {normalised(each[1]): each[0] for each in found if each}


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def system_of(path: str) -> str | None:
    """Return the build system whose manifest this is."""
    name = path.rpartition("/")[2]
    return _MANIFESTS.get(name) or _MANIFESTS.get(name[name.rfind(".") :])


def folder_of(path: str) -> str:
    return path[: path.rfind("/") + 1]


def folders_above(path: str) -> Iterator[str]:
    """Yield the folders that hold the path, from the innermost to the root."""
    folder = folder_of(path)
    while folder:
        yield folder
        folder = folder_of(folder[:-1])
    yield ""


def named_paths(words: Iterable[str], folder: str, tree: Snapshot) -> list[str]:
    """Return the project's files and folders that these words name. Folders end with a slash."""
    places = (folder_at(folder, word) for word in words if word and not word.startswith("-"))
    return [
        place[:-1] if place[:-1] in tree.paths else place
        for place in places
        if place is not None and (place[:-1] in tree.paths or place in tree.listing.folders)
    ]


def _matches(relative: str, pattern: str) -> bool:
    pattern = posixpath.normpath(pattern)
    same_depth = "**" in pattern or pattern.count("/") == relative.count("/")
    return same_depth and fnmatch.fnmatchcase(relative, pattern)
