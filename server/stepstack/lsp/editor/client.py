"""Sends messages to the editor, and works around what each editor cannot do."""

from concurrent.futures import CancelledError, Future
from pathlib import Path
from typing import Any

from lsprotocol import types
from pygls.exceptions import JsonRpcException

from stepstack.lsp.connection import Connection
from stepstack.lsp.editor.options import EditorOptions


class Editor:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self.options = EditorOptions()

    @property
    def encoding(self) -> str:
        return types.PositionEncodingKind(self._connection.workspace.position_encoding).value

    def capability(self, name: str) -> Any:
        """Return a client capability by its dotted name, such as `window.show_message`."""
        value: object = self._connection.client_capabilities
        for part in name.split("."):
            value = getattr(value, part, None)
        return value

    def notify(self, method: str, params: object) -> None:
        self._connection.protocol.notify(method, params)

    def request(self, method: str, params: object = None) -> Future[Any]:
        return self._connection.protocol.send_request(method, params)

    def tell(self, text: str, kind: types.MessageType = types.MessageType.Info) -> None:
        """Show a one-line message to the user."""
        # A second line would make Neovim swallow the next key.
        message = " ".join(text.split())
        self.notify(types.WINDOW_SHOW_MESSAGE, types.ShowMessageParams(kind, message))

    def show(self, path: Path, *, focus: bool, line: int | None = None) -> None:
        """Open a file in the editor, or else tell the user its path."""

        def fall_back(reply: Future[types.ShowDocumentResult | None]) -> None:
            result = result_of(reply)
            if not (result and result.success):
                self.tell(f"Open {path}")

        # Helix does it without saying that it can.
        params = types.ShowDocumentParams(path.as_uri(), take_focus=focus)
        if line is not None:
            params.selection = types.Range(types.Position(line, 0), types.Position(line, 0))
        self.request(types.WINDOW_SHOW_DOCUMENT, params).add_done_callback(fall_back)

    def refresh_lenses(self) -> None:
        if self.capability("workspace.code_lens.refresh_support"):
            self.request(types.WORKSPACE_CODE_LENS_REFRESH)


def result_of(reply: Future[Any]) -> Any:
    """Wait for a reply and return it. None if the editor refused or has shut down."""
    try:
        return reply.result()
    except (JsonRpcException, CancelledError):
        return None
