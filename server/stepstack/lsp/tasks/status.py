"""Builds the status object of `stepstack.status`, `stepstack.runs` and `stepstack/runChanged`."""

import time
from dataclasses import replace
from typing import Any

from stepstack.core.changes import FileChange
from stepstack.core.hunks import hunks_of
from stepstack.core.runs import RunReport
from stepstack.core.text import is_binary, readable
from stepstack.lsp.editor.folders import WorkspaceFolder
from stepstack.lsp.session import Session
from stepstack.lsp.tasks.task import Task
from stepstack.workspace.encodings import declared_encoding


def report_of(task: Task) -> RunReport:
    """Return a task's current report, from the journal and the task's own state."""
    live = task.live  # Read first: a task gets its report before it finishes.
    stored = task.folder.project.report(task.id) if task.kind != "check" else None
    report = stored or RunReport(task.id, task.request, "running", started=task.started)
    if not live:
        # The journal knows of a later `accept` in a terminal, but not of an undo that failed.
        return task.report if task.report and stored == task.stored else report
    # The journal may say that it is over while the editor is still being told.
    report = replace(
        report, status="running", waiting_for=None, question=None, stop_code=None, fix=None
    )
    if not stored:
        report = replace(report, seconds=time.time() - task.started)
    if (asking := task.asking) and not asking.answer.done():
        return replace(report, status="waiting", waiting_for="question", question=asking.question)
    return report


def status_of(
    folder: WorkspaceFolder, report: RunReport, task: Task | None, *, changes: bool = True
) -> dict[str, Any]:
    shown = (report.proposed or report.delivered) if changes and report.status != "running" else ()
    if report.fix and folder.has_plugin:
        report = replace(report, reason=report.fix.cause)  # The plugin has its own advice.
    return {
        **report.to_json(),
        "elapsed": _elapsed(report, task),
        "elsewhere": report.status == "running" and not (task and task.live),
        "reason": reason_with_evidence(report),
        "evidence_line": report.evidence_line,
        "kind": task.kind if task and task.kind != "run" else report.kind,
        "root": folder.editor_root,
        "changes": [_change(folder, change) for change in shown],
        "activity": task.activity.text if task and report.status == "running" else "",
        "unsaved": folder.project.workspace.not_saved(report.changed) if report.changed else [],
        "script": task.script if task else None,
    }


def current_status(
    session: Session, folder: WorkspaceFolder, report: RunReport, *, changes: bool = True
) -> dict[str, Any]:
    """Return a stored run's status, with what this server knows of it besides."""
    task = session.tasks.get(report.run)
    return status_of(folder, report_of(task) if task else report, task, changes=changes)


def _elapsed(report: RunReport, task: Task | None) -> float | None:
    """Return for how many seconds the work has been under way, or None if it is not."""
    if report.status != "running" and report.waiting_for != "question":
        return None
    return time.time() - task.started if task and task.live else report.seconds


def reason_with_evidence(report: RunReport) -> str:
    """Return the sentence that editors show, followed by what the tests prove."""
    return f"{report.reason} {report.evidence_line}".strip()


def _change(folder: WorkspaceFolder, change: FileChange) -> dict[str, Any]:
    def text(data: bytes | None) -> str | None:
        if data is not None and is_binary(data):
            return f"(binary, {len(data)} bytes)\n"
        return (
            None
            if data is None
            else readable(data, change.path, declared_encoding(folder.root, change.path))
        )

    uri = folder.uri_of(change.path)
    return {
        "path": change.path,
        "uri": uri,
        "before": text(change.before),
        "after": text(change.after),
        "hunks": [
            {"id": hunk.id, "before": _lines(hunk.before), "after": _lines(hunk.after)}
            for hunk in hunks_of(change)
        ],
    }


def _lines(lines: range) -> dict[str, int]:
    return {"start": lines.start + 1, "count": len(lines)}
