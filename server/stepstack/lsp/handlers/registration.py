"""Registers the handler of each message."""

from collections.abc import Callable
from typing import Any

from lsprotocol import types

from stepstack.lsp.handlers import (
    code_action,
    code_lens,
    document_sync,
    execute_command,
    initialization,
)
from stepstack.lsp.session import Session


def register_handlers(session: Session) -> None:
    connection = session.connection

    def bound(handler: Callable[[Session, Any], object]) -> Callable[[Any], object]:
        return lambda params: handler(session, params)

    connection.feature(types.INITIALIZE)(bound(initialization.initialize))
    handlers: dict[str, Callable[[Session, Any], object]] = {
        types.INITIALIZED: initialization.initialized,
        types.WORKSPACE_DID_CHANGE_CONFIGURATION: initialization.did_change_configuration,
        types.WORKSPACE_DID_CHANGE_WORKSPACE_FOLDERS: initialization.did_change_folders,
        types.WINDOW_WORK_DONE_PROGRESS_CANCEL: execute_command.cancel_progress,
        types.TEXT_DOCUMENT_DID_OPEN: document_sync.did_open,
        types.TEXT_DOCUMENT_DID_CHANGE: document_sync.did_change,
        types.TEXT_DOCUMENT_DID_CLOSE: document_sync.did_close,
        types.TEXT_DOCUMENT_CODE_LENS: code_lens.code_lens,
        "stepstack/diagnostics": document_sync.did_report,
    }
    for method, handler in handlers.items():
        connection.replace(method, bound(handler))
    with_text = types.SaveOptions(include_text=True)
    connection.replace(types.TEXT_DOCUMENT_DID_SAVE, bound(document_sync.did_save), with_text)
    kinds = types.CodeActionOptions(code_action_kinds=code_action.KINDS)
    connection.replace(types.TEXT_DOCUMENT_CODE_ACTION, bound(code_action.code_action), kinds)
    execute = connection.thread()(bound(execute_command.execute_command))
    connection.replace(types.WORKSPACE_EXECUTE_COMMAND, execute)
    connection.protocol.fm.commands.update(dict.fromkeys(execute_command.COMMANDS, execute))
