"""Fixes the JavaScript and TypeScript imports that a move would break."""

import posixpath
from collections.abc import Mapping

from stepstack.core.cancel import CancelToken
from stepstack.core.text import decode, is_binary, with_lf
from stepstack.syntax.python_modules import is_within
from stepstack.syntax.script_imports import has_script_imports, in_code, possible_specifiers
from stepstack.syntax.script_modules import ScriptModules, is_relative, relative_to
from stepstack.workspace.encodings import declared_encoding
from stepstack.workspace.snapshot import Snapshot


class SpecifierUpdater:
    def __init__(self, tree: Snapshot, moved: Mapping[str, str], origin: str) -> None:
        self._tree, self._moved, self._origin = tree, moved, origin
        origins = {new: old for old, new in moved.items()}
        self._before = ScriptModules(tree.paths, tree.peek_text)
        self._after = ScriptModules(
            {moved.get(path, path) for path in tree.paths},
            lambda path: tree.peek_text(origins.get(path, path)),
        )
        self.understood: set[tuple[str, int]] = set()
        """The lines with a specifier that is right after the move."""

    def edits(self, cancel: CancelToken) -> dict[str, bytes | None]:
        """Return the new content of each file whose imports change, by its old path."""
        edits: dict[str, bytes | None] = {}
        for path in filter(has_script_imports, sorted(self._tree.paths)):
            cancel.check()
            data = self._tree.peek(path) or b""
            if self._tree.visible(path) and not is_binary(data):
                file = decode(data, path, declared_encoding(self._tree.root, path))
                if (text := self._updated(path, file.text)) != file.text:
                    self._tree.read(path)
                    edits[path] = file.encode(text)
        return edits

    def _updated(self, path: str, text: str) -> str:
        fixes = {s: self._fixed(path, s.text) for s in possible_specifiers(text)}
        needed = [specifier for specifier, fixed in fixes.items() if fixed]
        parts, position, line = [], 0, 1
        for specifier in in_code(path, text, needed) if needed else ():
            parts += [text[position : specifier.start], fixes[specifier] or ""]
            position = specifier.start + len(specifier.text)
            line += with_lf(parts[-2]).count("\n")
            self.understood.add((path, line))
        return "".join([*parts, text[position:]])

    def _fixed(self, importer: str, written: str) -> str | None:
        """Return the specifier to write after the move, or None if the move does not concern it."""
        specifier = written.partition("?")[0]
        query = written[len(specifier) :]  # Such as Vite's `?raw`.
        target = self._before.resolve(importer, specifier)
        importer_now = self._moved.get(importer, importer)
        if target is None:
            if importer_now == importer or not is_relative(specifier):
                return None
            return self._rebased(importer, importer_now, specifier) + query
        target_now = self._moved.get(target, target)
        if self._after.resolve(importer_now, specifier) == target_now:
            return written if target_now != target else None
        fixed = self._after.specifiers_for(importer_now, target_now, specifier, target)
        return next(fixed, relative_to(importer_now, target_now)) + query

    def _rebased(self, importer: str, importer_now: str, specifier: str) -> str:
        """Return the way to the same place, for a generated file, a folder or a template."""
        place = posixpath.normpath(posixpath.join(posixpath.dirname(importer), specifier))
        if is_within(place, self._origin):
            return specifier
        folder_now = posixpath.dirname(importer_now)
        # The path may lead out of the project, so both get a common root that is deep enough.
        root = "/_" * (place.count("../") + 1)
        way = posixpath.relpath(f"{root}/{place}", f"{root}/{folder_now}")
        return (way if is_relative(way) else f"./{way}") + "/" * specifier.endswith("/")
