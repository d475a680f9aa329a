"""Publishes findings as LSP diagnostics, and converts other tools' diagnostics to findings."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from lsprotocol import types

from stepstack.core.changes import FileChange
from stepstack.core.diff import hunks, line_after_changes
from stepstack.core.findings import Finding, Severity
from stepstack.core.text import readable
from stepstack.lsp.editor.client import Editor
from stepstack.lsp.editor.folders import WorkspaceFolder
from stepstack.lsp.editor.open_documents import Documents
from stepstack.lsp.text.marks import Mark, Marks
from stepstack.lsp.text.positions import Lines, body, column_of, line_range

SOURCE = "stepstack"
PROJECT = "project"
"""The group of findings about the user's files as they are."""
PROPOSAL = "proposal"
"""The group of findings about work that has not been delivered."""
NOT_RUN = "not-run"
"""The group, and the code, of the hints on changed lines that no test ran."""

_SEVERITIES: dict[Severity, types.DiagnosticSeverity] = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "info": types.DiagnosticSeverity.Information,
}


class Diagnostics:
    def __init__(self, editor: Editor, documents: Documents) -> None:
        self.marks: Marks[Finding] = Marks()
        self._editor = editor
        self._documents = documents
        self._publishing = threading.Lock()

    def show(
        self,
        folder: WorkspaceFolder,
        group: str,
        findings: Iterable[Finding],
        changes: Sequence[FileChange] = (),
    ) -> None:
        """Publish findings in place of the group's earlier ones.

        Their line numbers refer to the files after `changes`.
        """
        by_name = defaultdict(list)
        for finding in findings:
            if group == PROPOSAL and changes:
                finding = replace(finding, message=f"{finding.message} (with the proposed change)")
            by_name[finding.path].append(finding)
        checked = {change.path: change.after for change in changes}
        marks = {}
        for name, found in by_name.items():
            if (lines := self._documents.lines(folder.root / name)) is not None:
                marks[folder.root / name] = _marks_for(found, lines, checked.get(name))
        with self._publishing:
            touched = self.marks.replace((folder, group), marks)
            for path in touched:
                self._publish(folder, path)
        if touched:
            self._editor.refresh_lenses()

    def shown(self, folder: WorkspaceFolder, group: str) -> list[Finding]:
        """Return the group's findings, at the lines that typing has moved them to."""
        marks = self.marks.group((folder, group))
        return [replace(mark.subject, line=mark.first + 1) for mark in marks]

    def diagnostic(self, mark: Mark[Finding], lines: Lines) -> types.Diagnostic:
        finding = mark.subject
        line = min(mark.first, max(len(lines) - 1, 0))
        test = finding.test.rpartition("::")[2]
        return types.Diagnostic(
            line_range(lines, line, self._editor.encoding, finding.column - 1),
            finding.message if test in finding.message else f"{test}: {finding.message}",
            severity=types.DiagnosticSeverity.Hint
            if finding.code == NOT_RUN
            else _SEVERITIES[finding.severity],
            code=finding.code or None,
            source=SOURCE,
        )

    def _publish(self, folder: WorkspaceFolder, path: Path) -> None:
        lines = self._documents.lines(path) or ()
        diagnostics = [self.diagnostic(mark, lines) for mark in self.marks.at(path)]
        uri = folder.uri_of(path.relative_to(folder.root).as_posix())
        params = types.PublishDiagnosticsParams(uri, diagnostics)
        self._editor.notify(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, params)


def finding_from(diagnostic: types.Diagnostic, name: str, lines: Lines, encoding: str) -> Finding:
    severities = {number: word for word, number in _SEVERITIES.items()}
    message = message_of(diagnostic)
    return Finding(
        name,
        diagnostic.range.start.line + 1,
        "" if diagnostic.code is None else str(diagnostic.code),
        message.partition("\n")[0],
        severities.get(diagnostic.severity or types.DiagnosticSeverity.Error, "info"),
        diagnostic.source or "",
        column_of(lines, diagnostic.range.start, encoding) + 1,
        detail=message if "\n" in message else "",
    )


def message_of(diagnostic: types.Diagnostic) -> str:
    return str(getattr(diagnostic.message, "value", diagnostic.message)).strip()


def _marks_for(findings: list[Finding], lines: Lines, checked: bytes | None) -> list[Mark[Finding]]:
    """Return a mark for each finding, moved from its line in `checked` to that in `lines`."""
    changed = [] if checked is None else hunks(line_bodies(checked), [*map(body, lines)])
    marks = []
    for finding in findings:
        line = line_after_changes(max(finding.line - 1, 0), changed)
        marks.append(Mark(line, line, replace(finding, column=0) if changed else finding))
    return marks


def line_bodies(data: bytes | None) -> list[str]:
    return readable(data or b"").removesuffix("\n").split("\n")
