"""Finds the files in which a change to other files can cause an error."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from stepstack.checks.diagnostics.c_includes import included_names
from stepstack.core.cancel import CancelToken
from stepstack.syntax.grammars import language_of
from stepstack.syntax.script_imports import possible_specifiers
from stepstack.syntax.script_modules import ScriptModules
from stepstack.workspace.snapshot import Snapshot

_GO_IMPORT = re.compile(r'^(?:import)?[ \t]*(?:[\w.]+ +)?"([\w./~-]+)"', re.MULTILINE)
_IS_MODULE = re.compile(r"^(import|export)\b", re.MULTILINE)


class Dependents:
    """Keeps what each file imports between verdicts, so that only changed files are read again."""

    def __init__(self) -> None:
        self._imports: dict[str, tuple[str, list[str]]] = {}

    def of(
        self, tree: Snapshot, changed: Collection[str], files: Collection[str], cancel: CancelToken
    ) -> list[str]:
        """Return those of `files`, all of one language, that import a changed one, however far."""
        language = language_of(next(iter(changed)))
        if language == "typescript" and any(_declares_globals(tree, path) for path in changed):
            return sorted(files)
        # A deleted file is still what its importers mean.
        scripts = ScriptModules({*tree.paths, *changed}, tree.peek_text)
        users: defaultdict[str, set[str]] = defaultdict(set)
        for path in files:
            cancel.check()
            for name in self._names(tree, path):
                is_script = language in ("typescript", "javascript")
                users[(scripts.resolve(path, name) or "") if is_script else name].add(path)
        found, pending = set(changed), list(changed)
        while pending:
            fresh = {user for key in _keys(pending.pop()) for user in users.get(key, ())} - found
            found |= fresh
            pending += fresh
        return sorted(found - set(changed))

    def _names(self, tree: Snapshot, path: str) -> list[str]:
        stamp, known = tree.stamp(path), self._imports.get(path)
        if known is None or known[0] != stamp:
            known = self._imports[path] = stamp, list(_imported(path, tree.peek_text(path)))
        return known[1]


def _imported(path: str, text: str) -> Iterator[str]:
    """Yield what a file imports, in the terms of `_keys`. They may fit too many files."""
    language = language_of(path)
    if language == "go":
        yield posixpath.dirname(path)
        for name in _GO_IMPORT.findall(text):
            parts = name.split("/")
            yield f"import {parts[-1]}"
            if "." in parts[0] or len(parts) > 1:
                yield "import of a module"
    elif language in ("c", "cpp"):
        yield from map(posixpath.basename, included_names(text))
    else:
        yield from (specifier.text for specifier in possible_specifiers(text))


def _keys(path: str) -> list[str]:
    language, folder = language_of(path), posixpath.dirname(path)
    if language == "go":
        return [folder, f"import {posixpath.basename(folder)}" if folder else "import of a module"]
    return [posixpath.basename(path) if language in ("c", "cpp") else path]


def _declares_globals(tree: Snapshot, path: str) -> bool:
    texts = filter(None, (tree.peek_text(path), tree.base.peek_text(path)))
    return any("declare global" in text or not _IS_MODULE.search(text) for text in texts)
