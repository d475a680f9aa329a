"""The check that no Python file still uses a name or a module that the change removed."""

import builtins
import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice

from stepstack.checks.check_protocol import CheckRequest, CheckResult
from stepstack.checks.diagnostics.namespaces import Namespaces
from stepstack.checks.diagnostics.python_importers import PythonImporters
from stepstack.checks.diagnostics.source_lines import with_source_line
from stepstack.core.cancel import CancelToken
from stepstack.core.findings import Finding
from stepstack.syntax.imports import python_imports
from stepstack.syntax.python_modules import joined, location_of
from stepstack.syntax.python_names import Use, unbound_names, uses_in
from stepstack.workspace.snapshot import Snapshot

MOST_FINDINGS = 50
_OTHER_FORMS = re.compile(r"\.(pyx|c|cpp|rs|(.*\.)?(so|pyd))")
_DEPENDENCY_FILE = re.compile(
    r"(^|/)(requirements[^/]*\.(txt|in)|pyproject\.toml|setup\.(py|cfg))$"
)


class RemovedNamesCheck:
    name = "imports"
    folder = ""
    basic = True

    def __init__(self, tree: Snapshot, importers: PythonImporters) -> None:
        self._removal = _Removal(tree, importers)

    def covers(self, path: str) -> bool:
        return path.endswith(".py")

    def applies(self) -> bool:
        return bool(self._removal.suspects)

    def run(self, tree: Snapshot, request: CheckRequest, cancel: CancelToken) -> CheckResult:
        found = islice(self._removal.findings(cancel), MOST_FINDINGS)
        # Between steps, a later step may be meant to fix the importers.
        return CheckResult([f if request.full else replace(f, severity="warning") for f in found])


def _may_use(path: str, text: str, lost: Mapping[str, set[str]]) -> bool:
    """Check, without parsing, for a use of the names that modules have lost, by their last name.

    A deleted module has lost its own name.
    """
    aliases = dict(lost)
    for alias, parts in python_imports(path, text):
        module, name = ["", *parts][-2:]
        if module in lost and (name == "*" or name in lost[module]):
            return True
        if any(part in lost.get(part, ()) for part in parts):
            return True
        if name in lost:
            aliases[alias.rpartition(".")[2]] = lost[name]
    for alias, names in aliases.items():
        if alias in names and f".{alias}" in text:
            return True
        if not names.isdisjoint(re.findall(rf"{re.escape(alias)}\s*\.\s*(\w+)", text)):
            return True
    return False


class _Removal:
    def __init__(self, tree: Snapshot, importers: PythonImporters) -> None:
        self._tree, self._importers = tree, importers
        self._before, self._after = Namespaces(tree.base), Namespaces(tree)
        changed = [p for p in sorted(tree.overlay) if p.endswith(".py") and p in tree.base.paths]
        self.suspects = [path for path in changed if self._may_have_lost_names(path)]

    def findings(self, cancel: CancelToken) -> Iterator[Finding]:
        tree, pending = self._tree, self.suspects
        seen, reported = set(pending), set()
        while pending:
            lost = {path: names for path in pending if (names := self._lost_by(path))}
            pending = []
            by_module: defaultdict[str, set[str]] = defaultdict(set)
            for path, names in lost.items():
                by_module[posixpath.basename(location_of(path))] |= names
            for path in self._importers.of(tree, lost, cancel) if lost else ():
                cancel.check()
                text = tree.peek_text(path)
                if not _may_use(path, text, by_module):
                    continue
                if "*" in text and path not in seen and self._takes_all_of(path, set(lost)):
                    seen.add(path)
                    pending.append(path)
                if path not in reported and tree.visible(path):
                    reported.add(path)
                    yield from self._findings_in(path, text.split("\n"))

    def _may_have_lost_names(self, path: str) -> bool:
        """Check this from the file alone, so that most changes never look at another."""
        if path not in self._tree.paths:
            return True
        old, new = self._before.definitions(path), self._after.definitions(path)
        same_exports = (old.exported, old.star_imports) == (new.exported, new.star_imports)
        return not (same_exports and old.names <= new.names)

    def _lost_by(self, path: str) -> set[str]:
        old, location = self._before.of(path), location_of(path)
        if path in self._tree.paths:
            new = self._after.of(path)
            return set() if new.is_open else {*old.names - new.names, *old.exported - new.exported}
        return {posixpath.basename(location), *old.names} - {""}

    def _takes_all_of(self, path: str, sources: set[str]) -> bool:
        both = (self._before, self._after) if path in self._tree.base.paths else (self._after,)
        return any(sources.intersection(names.star_sources(path)) for names in both)

    def _findings_in(self, path: str, lines: list[str]) -> Iterator[Finding]:
        module = self._after.syntax(path)
        if module is None:
            return
        gone: dict[str, int] = {}
        for use in sorted(uses_in(module), key=lambda use: use.line):
            if location := self._removed(path, use):
                gone.setdefault(self._before.modules.absolute_name(path, location), use.line)
        if self._after.definitions(path).star_imports and not self._after.of(path).is_open:
            lost = self._before.of(path).names - self._after.of(path).names - set(dir(builtins))
            gone |= {name: line for name, line in unbound_names(module).items() if name in lost}
        for name, line in gone.items():
            message = f"The change removes `{name}`, which this file still uses."
            finding = Finding(path, line, "removed-name", message, source="imports")
            yield with_source_line(finding, lines)

    def _removed(self, importer: str, use: Use) -> str | None:
        """Return the location of what the use needs, if only the baseline has it."""
        now = self._after.follow(importer, use)
        if now and not now[1]:
            return None
        before = self._before.follow(importer, use)
        if before is None:
            return None
        missing_at = len(now[0]) - 1 if now else 0
        if missing_at >= len(before[0]) - before[1]:
            return None  # It was broken already.
        location = before[0][missing_at]
        if location in self._before.modules:
            return None if self._is_provided_elsewhere(location, use.module) else location
        owner = self._before.modules.files.get(posixpath.dirname(location))
        return location if owner and use.attributes[missing_at - 1] in self._names(owner) else None

    def _names(self, path: str) -> frozenset[str]:
        return self._before.of(path).names

    def _is_provided_elsewhere(self, location: str, written: str) -> bool:
        """Check whether a deleted module may now be compiled, installed or under another root."""
        tree, top = self._tree, written.partition(".")[0]
        added = [path for path, data in tree.overlay.items() if data is not None]
        beside = [*tree.paths, *tree.listing.ignored]
        if any(p.startswith(location) and _OTHER_FORMS.fullmatch(p, len(location)) for p in beside):
            return True
        if not top or self._after.modules.root_of(location, top) is not None:
            return False
        if top in sys.stdlib_module_names:
            return True
        for path in added:
            root, found, _ = f"/{location_of(path)}/".partition(f"/{written.replace('.', '/')}/")
            is_root = found and joined(root.strip("/"), "__init__.py") not in tree.paths
            if is_root and self._is_configured_root(root.strip("/")):
                return True
        name = top.replace("_", "[-_.]")
        requirement = re.compile(rf"""(?im)(^\s*|[\[,]\s*)["']?{name}(["'\[<>=~!; ]|$)""")
        manifests = filter(_DEPENDENCY_FILE.search, added)
        return any(
            len(requirement.findall(tree.peek_text(path)))
            > len(requirement.findall(tree.base.peek_text(path)))
            for path in manifests
        )

    def _is_configured_root(self, folder: str) -> bool:
        """Check whether the project's settings name a folder, perhaps as a place for modules."""
        names = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini")
        mention = re.compile(rf"(?<![\w-]){re.escape(folder)}(?![\w-])")
        return any(mention.search(self._tree.peek_text(name)) for name in names)
