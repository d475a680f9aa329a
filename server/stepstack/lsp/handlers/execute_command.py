"""Handles `workspace/executeCommand`, and the cancel button of a progress bar."""

import importlib

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from stepstack.core.errors import StepstackError, UsageError
from stepstack.lsp.commands.command_arguments import parse
from stepstack.lsp.session import Session, in_background
from stepstack.lsp.tasks.progress_reports import task_id

COMMANDS = {
    # The module that defines each command, and the field that a plain string fills.
    "stepstack.run": ("start_run", "request"),
    "stepstack.plan": ("start_run", "request"),
    "stepstack.step": ("start_run", "run"),
    "stepstack.resume": ("start_run", "run"),
    "stepstack.revise": ("start_run", "request"),
    "stepstack.accept": ("review_run", "run"),
    "stepstack.commit": ("start_run", "run"),
    "stepstack.undo": ("start_run", "run"),
    "stepstack.chat": ("converse", "request"),
    "stepstack.ask": ("converse", "request"),
    "stepstack.conversation": ("converse", "conversation"),
    "stepstack.conversations": ("converse", "uri"),
    "stepstack.cancel": ("control_run", "run"),
    "stepstack.answer": ("control_run", "value"),
    "stepstack.reject": ("review_run", "run"),
    "stepstack.check": ("check_project", "uri"),
    "stepstack.script": ("write_script", "request"),
    "stepstack.show": ("show_run", "run"),
    "stepstack.status": ("show_run", "run"),
    "stepstack.runs": ("show_run", "uri"),
}
_ONLY_LOOK_OR_STOP = ("show_run", "control_run")


def execute_command(session: Session, params: types.ExecuteCommandParams) -> object:
    try:
        if params.command not in COMMANDS:
            raise UsageError(f"Unknown command {params.command}. Try {', '.join(COMMANDS)}.")
        module, main_field = COMMANDS[params.command]
        arguments = parse(session.connection, params.arguments or (), main_field)
        if module not in _ONLY_LOOK_OR_STOP:
            session.tasks.wait_for_deliveries()
        commands = importlib.import_module(f"stepstack.lsp.commands.{module}")
        return getattr(commands, params.command.removeprefix("stepstack."))(session, arguments)
    except StepstackError as error:
        if not session.editor.capability("window.show_message"):
            session.editor.tell(str(error), types.MessageType.Error)  # Helix only logs the reply.
        data = {"fix": vars(error.fix)} if error.fix else None
        raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed, data) from None


def cancel_progress(session: Session, params: types.WorkDoneProgressCancelParams) -> None:
    if task := session.tasks.get(task_id(params.token)):
        in_background(task.cancel)
