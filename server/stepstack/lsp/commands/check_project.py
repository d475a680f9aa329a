"""Runs `stepstack.check`, and repeats it after a save to clear the findings that were fixed."""

from stepstack.core.runs import RunReport
from stepstack.lsp.commands.choose_run import folder_for
from stepstack.lsp.commands.command_arguments import CommandArguments
from stepstack.lsp.commands.start_run import prepare
from stepstack.lsp.editor.diagnostics import PROJECT, PROPOSAL
from stepstack.lsp.editor.folders import WorkspaceFolder
from stepstack.lsp.session import Session
from stepstack.lsp.tasks.editor_front import EditorFront
from stepstack.lsp.tasks.launch import launch
from stepstack.lsp.tasks.task import Task

_REQUEST = "Check the project"
_TOO_SLOW_SECONDS = 60


def check(session: Session, arguments: CommandArguments) -> object:
    folder = folder_for(session, arguments)
    prepare(session, folder)
    session.diagnostics.show(folder, PROPOSAL, ())
    return _launch(session, Task(folder, "check", _REQUEST))


def check_again(session: Session, folder: WorkspaceFolder) -> None:
    """Repeat the check quietly, unless it is slow, needs trust or other work is running."""
    tasks = [task for task in session.tasks.newest_first() if task.folder is folder]
    checks = [task.report for task in tasks if task.kind == "check" and task.report]
    slow = any(report.seconds > _TOO_SLOW_SECONDS for report in checks)
    if slow or any(task.live and not task.quiet for task in tasks):
        return
    if session.editor.options.trusted or folder.project.trust_question() is None:
        prepare(session, folder)
        _launch(session, Task(folder, "check", _REQUEST, quiet=True))


def _launch(session: Session, task: Task) -> object:
    def work(front: EditorFront) -> RunReport:
        front.require_trust()
        verdict = task.folder.project.check(task.token, front.emit)
        task.token.check()
        session.diagnostics.show(task.folder, PROJECT, verdict.findings)
        return RunReport(
            task.id,
            task.request,
            "done" if verdict.green else "failed",
            verdict.reason,
            None if verdict.green else "checks",
            verdict=verdict.outcome,
            still_failing=verdict.still_failing,
            checks=verdict.checks,
            confined=verdict.confined,
            findings=verdict.findings,
            notes=verdict.notes,
        )

    return launch(session, task, work)
