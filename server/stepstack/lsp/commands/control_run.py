"""The commands that stop or steer work: `cancel` and `answer`."""

from stepstack.core.errors import UsageError
from stepstack.lsp.commands.choose_run import live_tasks
from stepstack.lsp.commands.command_arguments import CommandArguments
from stepstack.lsp.session import Session
from stepstack.lsp.tasks import questions


def cancel(session: Session, arguments: CommandArguments) -> object:
    for task in live_tasks(session, arguments):
        task.cancel()
        return {"run": task.id}
    if not session.editor.options.plugin:
        session.editor.tell("Nothing is running, so nothing was cancelled.")
    return {"run": None}


def answer(session: Session, arguments: CommandArguments) -> object:
    if arguments.value is None:
        raise UsageError("Give the answer as `value`.")
    for task in live_tasks(session, arguments):
        if asking := task.asking:
            questions.answer(asking, arguments.value)
            return {"run": task.id}
    raise UsageError("No question is waiting for an answer.")
