"""Finds and renames a symbol of Go, Rust, C, C++, TypeScript or JavaScript with its server."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from stepstack.checks.diagnostics.servers.deadline import Deadline
from stepstack.checks.diagnostics.servers.errors import (
    AmbiguousSymbol,
    NoServer,
    ServerFailed,
    ServerMissing,
    ServerRefused,
)
from stepstack.checks.diagnostics.servers.pool import LanguageServers, server_for
from stepstack.checks.diagnostics.servers.session import Session
from stepstack.checks.diagnostics.symbol_names import Place, mentions, places_of, split_symbol
from stepstack.checks.diagnostics.text_edits import edited, utf16_length
from stepstack.checks.subfolder import Subfolder
from stepstack.core.cancel import CancelToken
from stepstack.core.changes import Contents
from stepstack.core.errors import InvalidReply
from stepstack.core.phrases import listed
from stepstack.workspace.snapshot import Snapshot

_MOST_NAMESAKES = 20
_REMEMBERED = 16

Line = tuple[str, int]


@dataclass(frozen=True)
class _Question:
    """A server with every file open that holds the name."""

    session: Session
    deadline: Deadline

    def ask(self, method: str, place: Place, **more: Any) -> Any:
        text = self.session.tree.peek_text(place.path).split("\n")[place.line - 1]
        position = {"line": place.line - 1, "character": utf16_length(text[: place.column])}
        params = {**self.session.document(place.path), "position": position, **more}
        return self.session.connection.request(f"textDocument/{method}", params, self.deadline)

    def lines(self, place: Place, *, declarations: bool) -> set[Line]:
        found = self.ask("references", place, context={"includeDeclaration": declarations}) or ()
        places = ((self.session.path_of(each["uri"]), each["range"]["start"]) for each in found)
        return {(path, start["line"] + 1) for path, start in places if path}

    def the_one(self, symbol: str, places: Sequence[Place]) -> Place:
        """Return one place, if all are the same symbol, as a prototype and its function are."""
        lines = self.lines(places[0], declarations=True) if len(places) > 1 else set()
        if any((place.path, place.line) not in lines for place in places[1:]):
            raise _ambiguous(symbol, places)
        return places[0]


class Symbols:
    def __init__(self, servers: LanguageServers, subfolder: Subfolder) -> None:
        self._servers, self._subfolder = servers, subfolder
        self._renames: dict[tuple[str, str, str], tuple[Contents, tuple[str, ...]]] = {}

    def references(
        self, tree: Snapshot, symbol: str, places: Sequence[Place], cancel: CancelToken
    ) -> list[Line]:
        """Return the lines that use the symbol, which is defined at `places`."""
        places = [place.under(self._subfolder.prefix) for place in places]
        with self._question(tree, symbol, places, cancel) as question:
            lines = question.lines(question.the_one(symbol, places), declarations=False)
        inner = ((self._inner(path), line) for path, line in sorted(lines))
        return [(path, line) for path, line in inner if path in tree.paths and tree.visible(path)]

    def rename(
        self, tree: Snapshot, symbol: str, places: Sequence[Place], name: str, cancel: CancelToken
    ) -> tuple[Contents, tuple[str, ...]]:
        """Return the changed files, and `path:line: text` for each mention that was left alone."""
        old, new = places[0].name, split_symbol(name)[1][-1]
        if not re.fullmatch(r"[#$\w.:/]+(\(\))?", name) or new[0].isdigit():
            raise InvalidReply(f"`{name}` is not a valid name.")
        if new == old:
            raise InvalidReply(f"`{symbol}` already has that name.")
        key = tree.digest, symbol, new  # Every later verdict of the run asks again.
        if key not in self._renames:
            renamed = self._rename(tree, symbol, places, new, cancel)
            self._renames = dict([*self._renames.items(), (key, renamed)][-_REMEMBERED:])
        return self._renames[key]

    def _rename(
        self, tree: Snapshot, symbol: str, places: Sequence[Place], new: str, cancel: CancelToken
    ) -> tuple[Contents, tuple[str, ...]]:
        prefix, old = self._subfolder.prefix, places[0].name
        server = server_for(places[0].path)
        namesakes = [
            place.under(prefix)
            for place in places_of(tree, old, cancel, exact=False)
            if place not in places and server_for(place.path) is server
        ]
        places = [place.under(prefix) for place in places]
        with self._question(tree, symbol, places, cancel) as question:
            answer = question.ask("rename", question.the_one(symbol, places), newName=new) or {}
            edits = _edits_by_uri(answer)
            paths = {uri: question.session.path_of(uri) for uri in edits}
            others = {
                (self._inner(path), line)
                for place in namesakes[:_MOST_NAMESAKES]
                for path, line in question.lines(place, declarations=True)
            }
        contents: dict[str, bytes | None] = {}
        for uri, path in paths.items():
            inner = self._inner(path or "")
            if inner not in tree.paths or not tree.visible(inner):
                raise InvalidReply(
                    f"Renaming `{symbol}` would change {path or uri}, which is not part of this "
                    "work. Nothing was renamed."
                )
            contents[inner] = edited(tree, inner, edits[uri])
        if not contents:
            raise InvalidReply(f"The language server cannot rename `{symbol}`. Edit the code.")
        return contents, _left_alone(tree.with_changes(contents), old, others, cancel)

    @contextmanager
    def _question(
        self, tree: Snapshot, symbol: str, places: Sequence[Place], cancel: CancelToken
    ) -> Iterator[_Question]:
        path, server = places[0].path, server_for(places[0].path)
        if server is None:
            raise NoServer(f"Stepstack runs no language server for {self._inner(path)}.")
        if any(server_for(place.path) is not server for place in places):
            raise _ambiguous(symbol, places)
        whole, deadline = self._subfolder.whole_tree(tree), self._servers.deadline(cancel)
        try:
            with self._servers.session(server, whole, path, deadline) as session:
                # A server knows the files of other packages and targets only once they are open.
                files = [file for file, _ in mentions(whole, places[0].name, server.reads, cancel)]
                with session.opened(files, deadline):
                    session.await_loaded(files, deadline)
                    yield _Question(session, deadline)
        except ServerMissing as error:
            raise NoServer(
                f"`{symbol}` needs the language server {server.name}, but {error}. "
                f"{server.how_to_install}"
            ) from None
        except ServerRefused as error:
            raise InvalidReply(f"{server.name} refused: {str(error).rstrip('.')}.") from None
        except ServerFailed as error:
            raise NoServer(f"{server.name} could not look at `{symbol}`: {error}.") from None

    def _inner(self, path: str) -> str:
        prefix = self._subfolder.prefix
        return path.removeprefix(prefix) if path.startswith(prefix) else ""


def _ambiguous(symbol: str, places: Sequence[Place]) -> AmbiguousSymbol:
    names = [f"{place.path}:{place.line}:{place.name}" for place in places]
    return AmbiguousSymbol(f"`{symbol}` could mean {listed(names, 8)}. Give one of those in full.")


def _edits_by_uri(answer: dict[str, Any]) -> dict[str, list[Any]]:
    edits: dict[str, list[Any]] = {}
    for change in answer.get("documentChanges") or ():
        if "kind" in change:
            raise InvalidReply("That rename would move a file. Use `move`, and edit the code.")
        edits.setdefault(change["textDocument"]["uri"], []).extend(change["edits"])
    return edits or dict(answer.get("changes") or {})


def _left_alone(
    tree: Snapshot, old: str, others: set[Line], cancel: CancelToken
) -> tuple[str, ...]:
    """Return the lines that still hold the old name, and that no other symbol explains."""
    word = re.escape(old)
    # A plain word such as `total` is seldom the symbol, unless it is written like code.
    is_plain = old.isalpha() and old.islower()
    pattern = re.compile(rf"[`.:]{word}\b|\b{word}\(" if is_plain else rf"(?<!\w){word}\b")
    return tuple(
        f"{path}:{number}: {line.strip()[:120]}"
        for path, text in mentions(tree, old, lambda _: True, cancel)
        for number, line in enumerate(text.split("\n"), 1)
        if pattern.search(line) and (path, number) not in others
    )
