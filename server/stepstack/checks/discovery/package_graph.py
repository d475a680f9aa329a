"""Which packages depend on which: by their manifests, and by what their files import."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from stepstack.checks.discovery.packages import Package, Packages, folder_of
from stepstack.checks.discovery.shell_commands import folder_at
from stepstack.workspace.snapshot import Snapshot

_PYTHON_IMPORT = re.compile(r"^[ \t]*(?:from|import)[ \t]+(\w+)", re.MULTILINE)
_SCRIPT_IMPORT = re.compile(r"""\b(?:from|import|require)\s*\(?\s*["']([^"'\n]+)["']""")
_RELATIVE_PATH = re.compile(r'"(\.\./[^"*\n]+)')
_LARGEST_READ = 500_000


class ImportCache:
    """The names that each file imports. It is kept between trees, so only changes are read."""

    def __init__(self) -> None:
        self._names: dict[str, tuple[str, frozenset[str]]] = {}

    def names(self, tree: Snapshot, path: str) -> frozenset[str]:
        stamp, known = tree.stamp(path), self._names.get(path)
        if known is None or known[0] != stamp:
            pattern = _PYTHON_IMPORT if path.endswith((".py", ".pyi")) else _SCRIPT_IMPORT
            text = tree.peek_text(path) if tree.size(path) <= _LARGEST_READ else ""
            known = self._names[path] = stamp, frozenset(pattern.findall(text))
        return known[1]


class PackageGraph:
    def __init__(self, packages: Packages, imports: ImportCache) -> None:
        self._packages, self._imports = packages, imports

    def dependencies(self, package: Package) -> list[Package]:
        """Return everything that the package needs, each after what it needs itself."""
        ordered, seen = [], {package}
        stack = [(package, iter(sorted(self._edges[package])))]
        while stack:
            needed = next(stack[-1][1], None)
            if needed is None:
                ordered.append(stack.pop()[0])
            elif needed not in seen:
                seen.add(needed)
                stack.append((needed, iter(sorted(self._edges[needed]))))
        return ordered[:-1]

    def dependents(self, package: Package) -> set[Package]:
        """Return the package, and all that need it."""
        found, pending = {package}, [package]
        while pending:
            fresh = self._reversed[pending.pop()] - found
            found |= fresh
            pending += fresh
        return found

    def imported_names(self, paths: list[str]) -> set[str]:
        return {name for path in paths for name in self._imports.names(self._packages.tree, path)}

    @cached_property
    def _reversed(self) -> defaultdict[Package, set[Package]]:
        users: defaultdict[Package, set[Package]] = defaultdict(set)
        for package, needed in list(self._edges.items()):
            for each in needed:
                users[each].add(package)
        return users

    @cached_property
    def _edges(self) -> defaultdict[Package, set[Package]]:
        edges: defaultdict[Package, set[Package]] = defaultdict(set)
        for system in ("python", "npm", "go", "cargo"):
            members = self._packages.of(system)
            if len(members) < 2:
                continue
            by_name: defaultdict[str, set[Package]] = defaultdict(set)
            for package in members:
                for name in {self._packages.name(package), *self._modules(package)} - {""}:
                    by_name[name].add(package)
            for package in members:
                names = self._packages.declared_names(package) | self._names_used(package)
                edges[package] = {other for name in names for other in by_name.get(name, ())}
                edges[package] |= set(self._reached_by_path(package))
                edges[package].discard(package)
        return edges

    def _modules(self, package: Package) -> set[str]:
        """Return the top-level Python modules that a package provides."""
        if package.system != "python":
            return set()
        inner = (
            p[len(package.folder) :].removeprefix("src/") for p in self._packages.sources(package)
        )
        return {re.split(r"[/.]", path)[0] for path in inner} | {package.folder.partition("/")[0]}

    def _names_used(self, package: Package) -> set[str]:
        if package.system == "go":  # In a go.work, a module needs no `require` to use another.
            texts = map(self._packages.tree.peek_text, self._packages.sources(package))
            is_workspace = any(p.endswith("go.work") for p in self._packages.tree.paths)
            paths = (
                {p for text in texts for p in re.findall(r'"([\w./-]+)"', text)}
                if is_workspace
                else ()
            )
            return {p[: found.start()] for p in paths for found in re.finditer("/|$", p)}
        if package.system == "cargo":
            return set()
        names = self.imported_names(self._packages.sources(package))
        if package.system == "python":
            return names - self._modules(package)
        return {"/".join(name.split("/")[: 1 + name.startswith("@")]) for name in names}

    def _reached_by_path(self, package: Package) -> Iterator[Package]:
        tree = self._packages.tree
        if package.system == "npm":
            places = [
                (folder_of(path), name)
                for path in self._packages.sources(package)
                for name in self._imports.names(tree, path)
                if name.startswith(".")
            ]
        else:
            places = []
        if name := {"npm": "tsconfig.json", "cargo": "Cargo.toml"}.get(package.system):
            found = _RELATIVE_PATH.findall(tree.peek_text(package.folder + name))
            places += [(package.folder, each) for each in found if not each.endswith(".json")]
        for folder, relative in set(places):
            target = folder_at(folder, relative)
            if target is not None and (owner := self._packages.owner(target, package.system)):
                yield owner
