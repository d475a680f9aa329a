"""`stepstack.check`, and its repeat after a save, which clears what has been mended."""

from stepstack.core.runs import RunReport
from stepstack.lsp.commands.arguments import Arguments
from stepstack.lsp.commands.targets import folder_for
from stepstack.lsp.commands.work import prepare
from stepstack.lsp.diagnostics import PROJECT, PROPOSAL
from stepstack.lsp.folders import Folder
from stepstack.lsp.front import EditorFront
from stepstack.lsp.launch import launch
from stepstack.lsp.session import Session
from stepstack.lsp.tasks import Task

_REQUEST = "Check the project"
_TOO_SLOW_SECONDS = 60


def check(session: Session, arguments: Arguments) -> object:
    folder = folder_for(session, arguments)
    prepare(session, folder)
    session.diagnostics.show(folder, PROPOSAL, ())
    return _launch(session, Task(folder, "check", _REQUEST))


def check_again(session: Session, folder: Folder) -> None:
    """Never asks, and never gets in the way of work that the user started."""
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
            confined=verdict.confined,
            findings=verdict.findings,
            notes=verdict.notes,
        )

    return launch(session, task, work)
