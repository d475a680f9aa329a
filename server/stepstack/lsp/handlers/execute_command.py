"""`workspace/executeCommand`, and the cancel button of a progress bar."""

import importlib

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from stepstack.core.errors import StepstackError, UsageError
from stepstack.lsp.commands.arguments import parse
from stepstack.lsp.progress import task_id
from stepstack.lsp.session import Session, in_background

COMMANDS = {
    # The module that has it, and the field that a plain string stands for.
    "stepstack.run": ("work", "request"),
    "stepstack.plan": ("work", "request"),
    "stepstack.step": ("work", "run"),
    "stepstack.resume": ("work", "run"),
    "stepstack.revise": ("work", "request"),
    "stepstack.accept": ("work", "run"),
    "stepstack.undo": ("work", "run"),
    "stepstack.cancel": ("control", "run"),
    "stepstack.answer": ("control", "value"),
    "stepstack.reject": ("control", "run"),
    "stepstack.check": ("check", "uri"),
    "stepstack.script": ("script", "request"),
    "stepstack.show": ("history", "run"),
    "stepstack.status": ("history", "run"),
    "stepstack.runs": ("history", "uri"),
}


def execute_command(session: Session, params: types.ExecuteCommandParams) -> object:
    try:
        if params.command not in COMMANDS:
            raise UsageError(f"Unknown command {params.command}. Try {', '.join(COMMANDS)}.")
        module, main_field = COMMANDS[params.command]
        arguments = parse(session.connection, params.arguments or (), main_field)
        commands = importlib.import_module(f"stepstack.lsp.commands.{module}")
        return getattr(commands, params.command.removeprefix("stepstack."))(session, arguments)
    except StepstackError as error:
        if not session.editor.capability("window.show_message"):
            session.editor.tell(str(error), types.MessageType.Error)  # Helix only logs the reply.
        raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed) from None


def cancel_progress(session: Session, params: types.WorkDoneProgressCancelParams) -> None:
    if task := session.tasks.get(task_id(params.token)):
        in_background(task.cancel)
