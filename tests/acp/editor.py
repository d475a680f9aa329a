"""An editor made of the SDK's client side, which talks to a real `stepstack acp` process.

Like Zed, it hides line ends and byte order marks, and saves a file that the agent writes.
"""

import asyncio
import json
import os
import sys
import threading
from pathlib import Path

import acp
from acp import schema

PATIENCE = 120


class Editor:
    def __init__(self, env=None, *, files=True):
        self.buffers = {}  # The unsaved text, by absolute path.
        self.written, self.updates, self.asked, self.choices, self.lines = [], [], [], [], []
        self.saves = True
        self.on_write = None  # Called with the path and the text before a write.
        self._changed = threading.Condition()
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self.agent = self._submit(self._start(os.environ | (env or {}))).result(PATIENCE)
        fs = schema.FileSystemCapabilities(read_text_file=files, write_text_file=files)
        capabilities = schema.ClientCapabilities(fs=fs)
        self.hello = self.call("initialize", protocol_version=1, client_capabilities=capabilities)

    def start(self, method, **arguments):
        return self._submit(getattr(self.agent, method)(**arguments))

    def call(self, method, **arguments):
        return self.start(method, **arguments).result(PATIENCE)

    def open(self, root, **arguments):
        self.reset()
        self.session = self.call("new_session", cwd=str(root), **{"mcp_servers": []} | arguments)
        self.session = self.session.session_id

    def load(self, root, session):
        self.reset()
        self.session = session
        return self.call("load_session", cwd=str(root), session_id=session, mcp_servers=[])

    def reset(self):
        self.written, self.updates, self.asked, self.choices = [], [], [], []
        self.saves, self.on_write = True, None

    def send(self, *blocks, choose=()):
        """Start a turn. Each choice is an option's name, or a function that returns one."""
        self.updates, self.asked, self.choices = [], [], list(choose)
        prompt = [schema.TextContentBlock(text=b) if isinstance(b, str) else b for b in blocks]
        return self.start("prompt", session_id=self.session, prompt=prompt)

    def prompt(self, *blocks, choose=()):
        reason = self.send(*blocks, choose=choose).result(PATIENCE).stop_reason
        assert not self.choices, f"These were not asked for. The agent said: {self.said()}"
        return reason

    def set_mode(self, mode):
        self.call("set_session_mode", session_id=self.session, mode_id=mode)

    def of(self, kind):
        return [update for update in self.updates if update["sessionUpdate"] == kind]

    def said(self, kind="agent_message_chunk"):
        return "".join(update["content"]["text"] for update in self.of(kind))

    def calls(self):
        """Return the tool calls by their titles, each with all its updates applied."""
        calls = {}
        for update in self.updates:
            if update["sessionUpdate"] == "tool_call":
                assert update["toolCallId"] not in calls
                calls[update["toolCallId"]] = update
            elif update["sessionUpdate"] == "tool_call_update":
                calls[update["toolCallId"]] = calls[update["toolCallId"]] | update
        return {call["title"]: call for call in calls.values()}

    def wait_for(self, condition):
        with self._changed:
            assert self._changed.wait_for(condition, PATIENCE), self.updates

    def close(self):
        """Close the agent's input, and return its exit status."""
        if self._loop.is_running():
            self._submit(self._stop()).result(PATIENCE)
            self._loop.call_soon_threadsafe(self._loop.stop)
        return self._process.returncode

    def _submit(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop)

    async def _start(self, env):
        pipes = dict.fromkeys(("stdin", "stdout"), asyncio.subprocess.PIPE)
        self._process = await asyncio.create_subprocess_exec(
            sys.executable, "-m", "stepstack", "acp", env=env, limit=2**24, **pipes
        )
        reader = asyncio.StreamReader()
        self._reading = asyncio.create_task(self._read(reader))
        return acp.connect_to_agent(_Client(self), self._process.stdin, reader)

    async def _read(self, reader):
        """Record the updates in their order on the wire, where every line must be a message."""
        async for line in self._process.stdout:
            message = json.loads(line)
            with self._changed:
                if message.get("method") == "session/update":
                    schema.SessionNotification.model_validate(message["params"])
                    self.updates.append(message["params"]["update"])
                elif message.get("method") == "session/request_permission":
                    self.asked.append(message["params"])
                self._changed.notify_all()
            reader.feed_data(line)
        reader.feed_eof()

    async def _stop(self):
        self._process.stdin.close()
        await self._process.wait()
        await self._reading
        await self.agent.close()


class _Client:
    def __init__(self, editor):
        self._editor = editor

    async def session_update(self, **_):
        pass

    async def request_permission(self, options, **_):
        choice = self._editor.choices.pop(0)
        choice = await asyncio.to_thread(choice) if callable(choice) else choice
        if choice is None:
            outcome = schema.DeniedOutcome(outcome="cancelled")
        else:
            option = next(option for option in options if option.name.startswith(choice))
            outcome = schema.AllowedOutcome(outcome="selected", option_id=option.option_id)
        return schema.RequestPermissionResponse(outcome=outcome)

    async def read_text_file(self, path, **_):
        if path in self._editor.buffers:
            return schema.ReadTextFileResponse(content=self._editor.buffers[path])
        if not os.path.exists(path):
            raise acp.RequestError.resource_not_found(path)
        return schema.ReadTextFileResponse(content=Path(path).read_text("utf-8-sig", "replace"))

    async def write_text_file(self, path, content, **_):
        editor = self._editor
        if editor.on_write:
            content = editor.on_write(Path(path), content) or content
        editor.written.append(Path(path).name)
        editor.buffers[path] = content
        if editor.saves:
            Path(path).write_bytes(editor.buffers.pop(path).encode())
