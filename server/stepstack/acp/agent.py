"""The agent's side of the protocol. Each method hands its slow work to a thread."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from acp import PROTOCOL_VERSION, Client, RequestError, schema

from stepstack import __version__
from stepstack.acp import saved_sessions
from stepstack.acp.commands import available_commands, next_steps
from stepstack.acp.editor import Editor
from stepstack.acp.modes import MODE_OPTION, config_options, mode_state
from stepstack.acp.prompts import Block
from stepstack.acp.saved_sessions import SavedSession
from stepstack.acp.session import Session
from stepstack.acp.session_list import find_session, list_sessions
from stepstack.acp.turns import INTERNAL_ERROR, take_turn
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import StepstackError, UsageError
from stepstack.core.mcp import McpServer
from stepstack.core.text import printable

Result = TypeVar("Result")

INVALID_PARAMS, NOT_FOUND = -32602, -32002
_AFTER_THE_ANSWER = 0.05
"""An editor drops updates for a session that it has not been told of yet."""


class Agent:
    def __init__(self) -> None:
        self._sessions: dict[str, Session] = {}
        self._capabilities = schema.ClientCapabilities()

    def on_connect(self, client: Client) -> None:
        self._client = client

    def close(self) -> None:
        sessions = list(self._sessions.values())
        for session in sessions:
            session.cancel()
        for session in sessions:
            session.close()

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        self._capabilities = client_capabilities or schema.ClientCapabilities()
        return schema.InitializeResponse(
            protocol_version=PROTOCOL_VERSION,
            agent_info=schema.Implementation(
                name="stepstack", title="Stepstack", version=__version__
            ),
            auth_methods=[],
            agent_capabilities=schema.AgentCapabilities(
                load_session=True,
                prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
                mcp_capabilities=schema.McpCapabilities(http=True, sse=True),
                session_capabilities=schema.SessionCapabilities(
                    list=schema.SessionListCapabilities(),
                    resume=schema.SessionResumeCapabilities(),
                    close=schema.SessionCloseCapabilities(),
                ),
            ),
        )

    async def new_session(
        self, cwd: str, mcp_servers: Sequence[object] | None = None, **_: Any
    ) -> schema.NewSessionResponse:
        saved = await _in_thread(saved_sessions.new_session, _folder(cwd))
        session = await self._open(saved, cwd, mcp_servers)
        await _in_thread(session.save)
        return schema.NewSessionResponse(session_id=saved.id, **_modes(session))

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: Sequence[object] | None = None, **_: Any
    ) -> schema.LoadSessionResponse:
        session = await self._reopen(session_id, cwd, mcp_servers)
        await _in_thread(_replay, session)
        return schema.LoadSessionResponse(**_modes(session))

    async def resume_session(
        self, cwd: str, session_id: str, mcp_servers: Sequence[object] | None = None, **_: Any
    ) -> schema.ResumeSessionResponse:
        session = await self._reopen(session_id, cwd, mcp_servers)
        return schema.ResumeSessionResponse(**_modes(session))

    async def close_session(self, session_id: str, **_: Any) -> schema.CloseSessionResponse:
        session = self._session(session_id)
        del self._sessions[session_id]
        await _in_thread(session.close)
        return schema.CloseSessionResponse()

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        sessions = await _in_thread(list_sessions, _folder(cwd) if cwd else None)
        return schema.ListSessionsResponse(sessions=sessions)

    async def set_session_mode(
        self, session_id: str, mode_id: str, **_: Any
    ) -> schema.SetSessionModeResponse:
        await _in_thread(self._session(session_id).set_mode, mode_id)
        return schema.SetSessionModeResponse()

    async def set_config_option(
        self, session_id: str, config_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        if config_id != MODE_OPTION:
            raise RequestError(INVALID_PARAMS, f"The only option is {MODE_OPTION}.")
        await self.set_session_mode(session_id, str(value))
        return schema.SetSessionConfigOptionResponse(config_options=config_options(str(value)))

    async def prompt(
        self, session_id: str, prompt: Sequence[Block], **_: Any
    ) -> schema.PromptResponse:
        session, cancel = self._session(session_id), CancelToken()
        session.turns.add(cancel)
        try:
            reason = await _in_thread(take_turn, session, prompt, cancel)
        except asyncio.CancelledError:
            cancel.cancel()
            raise
        finally:
            session.turns.discard(cancel)
        return schema.PromptResponse(stop_reason=reason)

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session := self._sessions.get(session_id):
            session.cancel()

    def _session(self, session_id: str) -> Session:
        if session_id not in self._sessions:
            raise _unknown(session_id)
        return self._sessions[session_id]

    async def _reopen(self, session_id: str, cwd: str, servers: Sequence[object] | None) -> Session:
        if open_already := self._sessions.pop(session_id, None):
            await _in_thread(open_already.close)
        if saved := await _in_thread(find_session, session_id, _folder(cwd)):
            return await self._open(saved, cwd, servers)
        raise _unknown(session_id)

    async def _open(
        self, saved: SavedSession, cwd: str, servers: Sequence[object] | None
    ) -> Session:
        loop = asyncio.get_running_loop()
        editor = Editor(self._client, loop, self._capabilities, saved.id, Path(cwd))
        wanted = [*filter(None, map(_mcp_server, servers or ()))]
        session = self._sessions[saved.id] = await _in_thread(Session, saved, editor, wanted)
        threading.Thread(target=session.project.warm, daemon=True).start()
        return session


def _replay(session: Session) -> None:
    if reports := session.reports():
        session.view.replay(session.project.transcript(reports[0].conversation))
        session.view.say(next_steps(next((r for r in reports if r.resumable), reports[0])))


def _modes(session: Session) -> dict[str, Any]:
    """Return the modes for the answer that opens a session, and send the commands after it."""
    loop = asyncio.get_running_loop()
    loop.call_later(_AFTER_THE_ANSWER, session.editor.send, available_commands())
    return {"modes": mode_state(session.mode), "config_options": config_options(session.mode)}


async def _in_thread(function: Callable[..., Result], *arguments: object) -> Result:
    try:
        return await asyncio.to_thread(function, *arguments)
    except StepstackError as error:
        code = INVALID_PARAMS if isinstance(error, UsageError) else INTERNAL_ERROR
        raise RequestError(code, printable(str(error))) from None
    finally:
        await asyncio.sleep(0)  # The thread's last updates go out before the answer.


def _folder(cwd: str) -> Path:
    if not Path(cwd).is_absolute():
        raise RequestError(INVALID_PARAMS, f"cwd is {cwd!r}. Give the project's absolute path.")
    return Path(cwd)


def _unknown(session_id: str) -> RequestError:
    message = "There is no such session in this folder. Start a new one."
    return RequestError(NOT_FOUND, message, {"sessionId": session_id})


def _mcp_server(server: object) -> McpServer | None:
    if isinstance(server, schema.McpServerStdio):
        env = {each.name: each.value for each in server.env}
        return McpServer(server.name, server.command, tuple(server.args), env)
    if isinstance(server, schema.HttpMcpServer | schema.SseMcpServer):
        headers = {each.name: each.value for each in server.headers}
        sse = isinstance(server, schema.SseMcpServer)
        return McpServer(server.name, url=server.url, headers=headers, sse=sse)
    return None
