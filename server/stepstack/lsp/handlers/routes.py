"""Which handler takes which message."""

from collections.abc import Callable
from typing import Any

from lsprotocol import types

from stepstack.lsp.handlers import code_action, code_lens, execute_command, lifecycle, sync
from stepstack.lsp.session import Session


def route(session: Session) -> None:
    connection = session.connection

    def bound(handler: Callable[[Session, Any], object]) -> Callable[[Any], object]:
        return lambda params: handler(session, params)

    connection.feature(types.INITIALIZE)(bound(lifecycle.initialize))
    handlers: dict[str, Callable[[Session, Any], object]] = {
        types.INITIALIZED: lifecycle.initialized,
        types.WORKSPACE_DID_CHANGE_CONFIGURATION: lifecycle.did_change_configuration,
        types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: lifecycle.did_change_folders,
        types.WINDOW_WORK_DONE_PROGRESS_CANCEL: execute_command.cancel_progress,
        types.TEXT_DOCUMENT_DID_OPEN: sync.did_open,
        types.TEXT_DOCUMENT_DID_CHANGE: sync.did_change,
        types.TEXT_DOCUMENT_DID_CLOSE: sync.did_close,
        types.TEXT_DOCUMENT_CODE_LENS: code_lens.code_lens,
        "stepstack/diagnostics": sync.did_report,
    }
    for method, handler in handlers.items():
        connection.replace(method, bound(handler))
    with_text = types.SaveOptions(include_text=True)
    connection.replace(types.TEXT_DOCUMENT_DID_SAVE, bound(sync.did_save), with_text)
    kinds = types.CodeActionOptions(code_action_kinds=code_action.KINDS)
    connection.replace(types.TEXT_DOCUMENT_CODE_ACTION, bound(code_action.code_action), kinds)
    execute = connection.thread()(bound(execute_command.execute_command))
    connection.replace(types.WORKSPACE_EXECUTE_COMMAND, execute)
    connection.protocol.fm.commands.update(dict.fromkeys(execute_command.COMMANDS, execute))
