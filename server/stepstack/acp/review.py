"""Puts a waiting change before the user, as diffs behind a permission request."""

import secrets
from collections.abc import Callable
from typing import Any

from acp import schema

from stepstack.acp.content import diffs, escaped, tool_text
from stepstack.acp.session import Session
from stepstack.app.job import Job
from stepstack.core.cancel import CancelToken
from stepstack.core.phrases import listed
from stepstack.core.runs import RunReport

_ACCEPT = schema.PermissionOption(option_id="accept", name="Accept", kind="allow_once")
_ALWAYS = schema.PermissionOption(
    option_id="always", name="Accept, and stop asking", kind="allow_always"
)
_REJECT = schema.PermissionOption(option_id="reject", name="Reject", kind="reject_once")
_LATER = schema.PermissionOption(option_id="later", name="Not now", kind="reject_once")


def review(
    session: Session,
    report: RunReport,
    cancel: CancelToken,
    execute: Callable[[Job], RunReport],
    *,
    must_ask: bool,
) -> RunReport:
    """Show the change, and accept or reject it as the user or the session's mode decides."""
    call, status = change_call(session, report), "failed"
    session.view.show_call(**call, status="pending")
    needs_approval = report.stop_code == "approval"
    try:
        choice: str | None = "accept"
        if must_ask or needs_approval or session.mode != "auto":
            always = [] if needs_approval or session.mode == "auto" else [_ALWAYS]
            options = [_ACCEPT, *always, _REJECT, _LATER]
            choice = session.editor.choose(schema.ToolCallUpdate(**call), options, cancel)
        if choice == "always":
            session.set_mode("auto")
        if choice in ("accept", "always"):
            report = execute(session.project.accept(report.run))
            status = "completed" if report.status == "done" else "failed"
        elif choice == "reject":
            report = session.project.reject(report.run)
        return report
    finally:
        session.view.show_call(tool_call_id=call["tool_call_id"], status=status)


def change_call(session: Session, report: RunReport) -> dict[str, Any]:
    """Return the fields of a tool call that shows the run's waiting work."""
    folder, paths = session.editor.folder, [change.path for change in report.proposed]
    details = report.evidence.details if report.evidence and not report.verdict_is_of_part else []
    said = "\n\n".join([f"{report.reason} {report.evidence_line}".strip(), *details])
    return {
        "tool_call_id": secrets.token_hex(6),
        "title": f"Change {listed(paths, 3)}",
        "kind": "edit",
        "content": [*tool_text(escaped(said)), *diffs(folder, report.proposed)],
        "locations": [schema.ToolCallLocation(path=str(folder / path)) for path in paths],
    }
