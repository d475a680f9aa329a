"""Starts a task in the background, and tells the user how it ended."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace

from lsprotocol import types

from stepstack.core.errors import Cancelled, EndpointError, StepstackError
from stepstack.core.phrases import listed
from stepstack.core.runs import RunReport, StopCode
from stepstack.lsp.editor.diagnostics import PROJECT, PROPOSAL
from stepstack.lsp.editor.folders import WorkspaceFolder
from stepstack.lsp.editor.generated_documents import generated_path
from stepstack.lsp.session import Session, in_background
from stepstack.lsp.tasks.editor_front import EditorFront
from stepstack.lsp.tasks.lines_not_run import mark_lines_not_run
from stepstack.lsp.tasks.progress_reports import refresh_plan, report_progress
from stepstack.lsp.tasks.proposals import mark_proposal
from stepstack.lsp.tasks.status import reason_with_evidence
from stepstack.lsp.tasks.task import Task
from stepstack.workspace.disk.reading import read_bytes

Work = Callable[[EditorFront], RunReport]

_LONGEST_MESSAGE = 200


def launch(session: Session, task: Task, work: Work) -> dict[str, str]:
    """Start the work on a thread, and return the command's result, which names the run."""
    session.tasks.add(task)
    session.editor.refresh_lenses()
    if not task.quiet:
        in_background(report_progress, session, task)
    in_background(_run_task, session, task, work)
    return {"run": task.id}


def show_report(session: Session, task: Task) -> None:
    path = generated_path(task.folder, "run", task.id)
    session.generated.write(path, task.folder.project.show_document(task.id))
    session.editor.show(path, focus=False)


def _run_task(session: Session, task: Task, work: Work) -> None:
    try:
        report = _outcome(session, task, work)
        if task.kind != "run":
            report = replace(report, started=task.started, seconds=time.time() - task.started)
        if task.kind != "check":
            task.stored = task.folder.project.report(task.id)
        if task.stored and task.stored.waiting_for == "review":
            # A commit of what was accepted, or an undo that failed, leaves the rest waiting.
            report = replace(report, status="waiting", waiting_for="review")
        task.report = report
        if task.kind == "run":
            _present(session, task, report)
    finally:
        task.finished.set()
        task.changed.set()
    session.editor.refresh_lenses()
    if not (task.quiet or session.editor.options.plugin):
        _announce(session, task, report)


def _outcome(session: Session, task: Task, work: Work) -> RunReport:
    try:
        return work(EditorFront(session, task))
    except Cancelled as error:
        return RunReport(task.id, task.request, "cancelled", str(error))
    except StepstackError as error:
        code: StopCode = "endpoint" if isinstance(error, EndpointError) else "setup"
        reason = task.folder.project.settings.with_places(str(error))
        return RunReport(task.id, task.request, "failed", reason, code)
    except Exception as error:
        # A run that never ends would leave the editor waiting for good.
        logging.getLogger(__name__).exception("%s %s failed", task.kind, task.id)
        reason = f"Stepstack failed with {error!r}. The language server's log has the details."
        return RunReport(task.id, task.request, "failed", reason)


def _present(session: Session, task: Task, report: RunReport) -> None:
    """Update the code actions, diagnostics and plan document after a run has stopped."""
    mark_proposal(session, task.folder, report)
    mark_lines_not_run(session, task.folder, report)
    if report.status in ("done", "cancelled"):
        session.diagnostics.show(task.folder, PROPOSAL, ())
    if report.status == "done" and report.verdict == "passed" and not report.undone:
        # Work that is accepted later comes with no new check that would clear them.
        shown = session.diagnostics.shown(task.folder, PROJECT)
        left = [each for each in shown if each.test in ("", *report.still_failing)]
        session.diagnostics.show(task.folder, PROJECT, left)
    plan = generated_path(task.folder, "plan", task.id)
    if report.waiting_for == "plan" or (report.waiting_for == "step" and not plan.exists()):
        session.generated.write_plan(plan, lambda: task.folder.project.plan_document(task.id))
        session.editor.show(plan, focus=False)
    else:
        refresh_plan(session, task)


def _announce(session: Session, task: Task, report: RunReport) -> None:
    # An undo or a commit must speak of itself, and not repeat what the run answered.
    is_new = report.status == "done" and not (report.undone or report.commit)
    is_shown = session.chats.is_open(task.folder, report.conversation)
    answer = report.answer if is_new and not is_shown else ""
    if len(answer) > _LONGEST_MESSAGE or "\n" in answer.strip():
        show_report(session, task)
        answer = ""
    is_trouble = report.status == "failed" or report.stop_code
    kind = types.MessageType.Warning if is_trouble else types.MessageType.Info
    outcome = reason_with_evidence(report) or report.status
    text = f"{answer} {outcome}" if answer and report.changed else answer or outcome
    if report.status == "failed" and report.resumable:
        hint = ", or give it a hint," if report.stop_code == "checks" else ""
        text += f" You can resume the run{hint} with a code action."
    if report.status == "done" and report.changed and report.setup_commands:
        text += f" Save the files, then run: {' && '.join(report.setup_commands)}"
    session.editor.tell(f"{text} {_unsaved_note(task.folder, report)}", kind)


def _unsaved_note(folder: WorkspaceFolder, report: RunReport) -> str:
    """Name the files that are changed only in the editor, which creates a new one empty."""
    unsaved = folder.project.workspace.not_saved(report.changed) if report.changed else []
    empty = [path for path in unsaved if not read_bytes(folder.root / path)]
    named = {
        "Not saved yet": [path for path in unsaved if path not in empty],
        "Empty on disk until you save": empty,
    }
    return " ".join(f"{words}: {listed(paths, 3)}." for words, paths in named.items() if paths)
