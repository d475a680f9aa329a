"""A running language server, and what is the same for all of them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import urlsplit
from urllib.request import url2pathname

from stepstack.checks.diagnostics.servers.deadline import Deadline
from stepstack.checks.diagnostics.source_lines import with_source_line
from stepstack.core.findings import Finding
from stepstack.sandbox.copy import Copy
from stepstack.syntax.grammars import language_of, suffix_of
from stepstack.workspace.snapshot import Snapshot

CREATED, CHANGED, DELETED = 1, 2, 3
_LANGUAGE_IDS = {"tsx": "typescriptreact", "jsx": "javascriptreact"}


@dataclass
class Diagnosis:
    """What a server found in some files."""

    errors: list[Finding] = field(default_factory=list)
    unread: dict[str, str] = field(default_factory=dict)
    """The files about which its answer means nothing, each with the reason."""


class Session:
    name: ClassVar[str]
    languages: ClassVar[tuple[str, ...]]
    commands: ClassVar[tuple[tuple[str, ...], ...]]
    """The ways to start it, best first."""
    how_to_install: ClassVar[str]
    settings_files: ClassVar[re.Pattern[str]]
    """It is started again when one of these changes."""
    reports_dependents: ClassVar[bool] = False
    """It reports errors in files that it was not asked about."""
    capabilities: ClassVar[dict[str, Any]] = {}

    def __init__(self, tree: Snapshot, copy: Copy, python: str | None) -> None:
        self.tree, self.root, self.scratch, self.python = tree, copy.inside, copy.scratch, python
        self.surroundings = copy.surroundings
        self.stale: set[str] = set()
        """The files that have changed in the copy since the server was last told."""
        self.published: dict[str, dict[str, Any]] = {}
        self.offers: dict[str, Any] = {}
        self._versions = count(1)
        self._open: dict[str, int] = {}

    @classmethod
    def reads(cls, path: str) -> bool:
        return language_of(path) in cls.languages

    @classmethod
    def can_start(cls, program: str) -> bool:
        return True

    def start(self, copy: Copy, command: Sequence[str], deadline: Deadline) -> None:
        from stepstack.checks.diagnostics.servers.connection import Connection

        process = copy.start(command, self.environment())
        self.connection = Connection(process, self.settings(), self.notified)
        uri = self.root.as_uri()
        capabilities = {
            "workspace": {"configuration": True, "didChangeWatchedFiles": {}},
            "textDocument": {"publishDiagnostics": {"versionSupport": True}},
        }
        params = {
            "processId": None,  # A confined server cannot see our process, and would exit.
            "rootUri": uri,
            "workspaceFolders": [{"uri": uri, "name": self.root.name}],
            "capabilities": capabilities | self.capabilities,
            "initializationOptions": self.options(),
        }
        try:
            self.offers = self.connection.request("initialize", params, deadline)["capabilities"]
        except BaseException:
            self.connection.close()
            raise
        self.connection.notify("initialized", {})

    def environment(self) -> Mapping[str, str]:
        return {}

    def options(self) -> dict[str, Any]:
        return {}

    def settings(self) -> dict[str, Any]:
        return {}

    def notified(self, method: str, params: Any) -> None:
        if method == "textDocument/publishDiagnostics" and (path := self.path_of(params["uri"])):
            self.published[path] = params

    def must_restart(self, changes: Mapping[str, int]) -> bool:
        return any(map(self.settings_files.search, changes))

    def changes_to(self, tree: Snapshot) -> dict[str, int]:
        """Return how each file that matters to the server differs from what it last knew."""
        return {
            path: CHANGED if was == now and now else CREATED if now else DELETED
            for path in sorted(self.stale)
            if self.reads(path) or self.settings_files.search(path)
            for was, now in [(path in self.tree.paths, path in tree.paths)]
        }

    def update(self, tree: Snapshot, changes: Mapping[str, int], deadline: Deadline) -> None:
        """Tell the server that the copy now holds `tree`."""
        self.tree = tree
        self.stale.clear()
        if events := [{"uri": self.uri(path), "type": kind} for path, kind in changes.items()]:
            self.connection.notify("workspace/didChangeWatchedFiles", {"changes": events})

    @contextmanager
    def opened(self, paths: Sequence[str], deadline: Deadline) -> Iterator[None]:
        """Keep the files open, and wait until the server is ready for questions about them."""
        self.before_opening(paths)
        for path in paths:
            self._open[path] = next(self._versions)
            document = {
                "uri": self.uri(path),
                "languageId": _LANGUAGE_IDS.get(suffix_of(path), language_of(path)),
                "version": self._open[path],
                "text": self.tree.peek_text(path),
            }
            self.connection.notify("textDocument/didOpen", {"textDocument": document})
        try:
            self.await_ready(paths, deadline)
            yield
        finally:
            for path in paths:
                self.connection.notify("textDocument/didClose", self.document(path))

    def before_opening(self, paths: Sequence[str]) -> None:
        """Tell the server what it must know to read these files."""

    def await_ready(self, paths: Sequence[str], deadline: Deadline) -> None:
        """Wait for work that the server's answers do not wait for by themselves."""

    def await_loaded(self, paths: Sequence[str], deadline: Deadline) -> None:
        """Wait until a search for references would look in these open files."""

    def diagnose(self, paths: Sequence[str], deadline: Deadline) -> Diagnosis:
        """Return the errors in these files. Raise ServerFailed unless each got an answer."""
        diagnosis = Diagnosis()
        with self.opened(paths, deadline):
            for path in paths:
                diagnosis.errors += self.errors(path, self.pull(path, deadline))
        return diagnosis

    def pull(self, path: str, deadline: Deadline) -> list[Any]:
        report = self.connection.request("textDocument/diagnostic", self.document(path), deadline)
        return list(report["items"] or ())

    def await_published(self, path: str, deadline: Deadline) -> list[Any]:
        """Return the diagnostics that the server sends for the version of a file that is open."""
        version = self._open[path]
        self.connection.wait(
            lambda: self.published.get(path, {}).get("version") == version, deadline
        )
        return list(self.published[path]["diagnostics"])

    def errors(self, path: str, diagnostics: Sequence[Any]) -> list[Finding]:
        errors = [each for each in diagnostics if each.get("severity", 1) == 1]
        lines = self.tree.peek_text(path).split("\n") if errors else []
        findings = []
        for each in errors:
            message = " ".join(each["message"].split()).replace(f"{self.root}/", "")
            line, code = each["range"]["start"]["line"] + 1, str(each.get("code") or "error")
            finding = Finding(path, line, code, message[:400], source=self.name)
            findings.append(with_source_line(finding, lines))
        return findings

    def document(self, path: str) -> dict[str, Any]:
        return {"textDocument": {"uri": self.uri(path)}}

    def uri(self, path: str) -> str:
        return (self.root / path).as_uri()

    def path_of(self, uri: str) -> str | None:
        """Return the project's path for a URI, or None for a file outside it."""
        file = Path(url2pathname(urlsplit(uri).path.replace("%3A", ":")))
        return file.relative_to(self.root).as_posix() if file.is_relative_to(self.root) else None
