"""The commands that stop or steer work: `cancel`, `answer` and `reject`."""

from stepstack.core.errors import UsageError
from stepstack.lsp.commands.choose_run import live_tasks, run_with_change
from stepstack.lsp.commands.command_arguments import CommandArguments
from stepstack.lsp.editor.diagnostics import PROPOSAL
from stepstack.lsp.session import Session
from stepstack.lsp.tasks import questions
from stepstack.lsp.tasks.progress_reports import notify_plugin
from stepstack.lsp.tasks.proposals import mark_proposal
from stepstack.lsp.tasks.task import Task


def cancel(session: Session, arguments: CommandArguments) -> object:
    for task in live_tasks(session, arguments):
        task.cancel()
        return {"run": task.id}
    return {"run": None}


def answer(session: Session, arguments: CommandArguments) -> object:
    if arguments.value is None:
        raise UsageError("Give the answer as `value`.")
    for task in live_tasks(session, arguments):
        if asking := task.asking:
            questions.answer(asking, arguments.value)
            return {"run": task.id}
    raise UsageError("No question is waiting for an answer.")


def reject(session: Session, arguments: CommandArguments) -> object:
    folder, waiting = run_with_change(session, arguments, dropping=True)
    report = folder.project.reject(waiting.run)
    mark_proposal(session, folder, report)
    session.diagnostics.show(folder, PROPOSAL, ())
    notify_plugin(session, Task(folder, "run", report.request, report.run), report)
    return {"run": report.run}
