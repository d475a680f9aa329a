"""Commands that stop or steer work."""

from stepstack.core.errors import UsageError
from stepstack.lsp import questions
from stepstack.lsp.commands.arguments import Arguments
from stepstack.lsp.commands.targets import live_tasks, run_with_change
from stepstack.lsp.diagnostics import PROPOSAL
from stepstack.lsp.progress import notify_plugin
from stepstack.lsp.proposals import offer
from stepstack.lsp.session import Session
from stepstack.lsp.tasks import Task


def cancel(session: Session, arguments: Arguments) -> object:
    for task in live_tasks(session, arguments):
        task.cancel()
        return {"run": task.id}
    return {"run": None}


def answer(session: Session, arguments: Arguments) -> object:
    if arguments.value is None:
        raise UsageError("Give the answer as `value`.")
    for task in live_tasks(session, arguments):
        if asking := task.asking:
            questions.answer(asking, arguments.value)
            return {"run": task.id}
    raise UsageError("No question is waiting for an answer.")


def reject(session: Session, arguments: Arguments) -> object:
    folder, waiting = run_with_change(session, arguments, dropping=True)
    report = folder.project.reject(waiting.run)
    offer(session, folder, report)
    session.diagnostics.show(folder, PROPOSAL, ())
    notify_plugin(session, Task(folder, "run", report.request, report.run), report)
    return {"run": report.run}
