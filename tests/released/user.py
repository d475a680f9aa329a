"""A user with a project, a home folder and a scripted model, who sees only the public surface."""

import gc
import io
import json
import os
import re
import runpy
import signal
import sys
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, replace
from pathlib import Path
from unittest.mock import patch

from tests.released.recordings import EARLIER_ANSWER
from tests.support.endpoint import ScriptedEndpoint, Stream
from tests.support.projects import read_project, write_project

ENVIRONMENT = {
    "STEPSTACK_PROTOCOL": "text",
    "STEPSTACK_PYTHON": sys.executable,
    "STEPSTACK_SANDBOX": "false",  # Only some machines have one.
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "COLUMNS": "200",
}
SUMMARY = "The work so far went well."
"""The reply to every request to summarise the notes."""
_FOREIGN = ("STEPSTACK_", "OPENAI_", "PYTEST_", "FORCE_COLOR", "TTY_")


@dataclass(frozen=True)
class Meanwhile:
    """A reply that arrives after the user has saved these files."""

    files: dict
    reply: str


@dataclass(frozen=True)
class Output:
    status: int
    out: str
    err: str


@contextmanager
def user_in(folder, files=(), replies=(), settings=(), window=None):
    """Yield a `User`. `settings` become environment variables, and None leaves one out."""
    with ExitStack() as stack:
        user = User(Path(folder).resolve(), dict(files), replies)
        user.endpoint = stack.enter_context(ScriptedEndpoint(user.reply, window))
        environment = {k: v for k, v in os.environ.items() if not k.startswith(_FOREIGN)}
        environment |= ENVIRONMENT | user.endpoint.env | {"STEPSTACK_HOME": str(user.home)}
        environment |= {f"STEPSTACK_{name.upper()}": v for name, v in dict(settings).items()}
        chosen = {name: str(value) for name, value in environment.items() if value is not None}
        stack.enter_context(patch.dict(os.environ, chosen, clear=True))
        yield user


class User:
    def __init__(self, folder, files, replies):
        self.folder = folder
        self.root = write_project(folder / "project", files)
        self.home = folder / "home"
        self.replies = list(replies)
        self.endpoint = None

    def reply(self, prompt):
        """Return the next reply, with token counts that depend on no code of the product."""
        if "\nSummarise the notes" in prompt:
            reply = SUMMARY
        else:
            reply = self.replies.pop(0) if self.replies else "There are no more replies."
        if isinstance(reply, Meanwhile):
            write_project(self.root, reply.files)
            reply = reply.reply
        reply = Stream(reply) if isinstance(reply, str) else reply
        if not isinstance(reply, Stream):
            return reply
        as_released = EARLIER_ANSWER.sub("", prompt)
        usage = {"prompt_tokens": len(as_released) // 4, "completion_tokens": len(reply.text) // 4}
        return replace(reply, usage=usage)

    def command(self, *words, stdin=""):
        """Run `python -m stepstack` on the project. It is in this process, to save start-up."""
        out, err, source = (
            io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="", write_through=True)
            for data in (b"", b"", stdin.encode())
        )
        with ExitStack() as stack:
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.getsignal(number))
            stack.callback(gc.set_threshold, *gc.get_threshold())
            stack.enter_context(patch("sys.argv", ["stepstack", "-C", str(self.root), *words]))
            stack.enter_context(patch("sys.stdin", source))
            stack.enter_context(redirect_stdout(out))
            stack.enter_context(redirect_stderr(err))
            status = 0
            try:
                runpy.run_module("stepstack", run_name="__main__")
            except SystemExit as ending:
                status = ending.code or 0
        return Output(status, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())

    def json(self, *words, stdin=""):
        """Run a command with --json, and return its object with `exit` added."""
        output = self.command(*words, "--json", stdin=stdin)
        return {"exit": output.status, **json.loads(output.out)}

    def export(self):
        output = self.command("export", "--all")
        assert output.status == 0, output.err
        return [json.loads(line) for line in output.out.splitlines()]

    def files(self):
        return {path: data.decode() for path, data in read_project(self.root).items()}

    def prompts(self):
        """Return every request that the model got, in order."""
        assert not any(request.get("tools") for request in self.endpoint.requests)
        return [
            {name: request.get(name) for name in ("temperature", "max_tokens", "messages")}
            for request in self.endpoint.requests
        ]

    def state_folder(self):
        """Return the project's state folder, whose name depends on the project's path."""
        self.command("trust")
        [file] = self.home.rglob("trust.json")
        file.unlink()
        return file.parent

    def run_ids(self):
        """Map each run's random id to one that counts up from 00000001."""
        runs = reversed(self.json("log")["runs"])
        return {run["run"]: f"{number:08}" for number, run in enumerate(runs, 1)}

    def stable(self, value):
        """Return `value` without run ids, timings and the project's path."""
        return _stable(value, self.run_ids() | {str(self.root): "PROJECT"})


def _stable(value, names):
    if isinstance(value, dict):
        timings = {k: 0 for k in ("seconds", "started") if isinstance(value.get(k), int | float)}
        return {key: _stable(each, names) for key, each in value.items()} | timings
    if isinstance(value, list):
        return [_stable(each, names) for each in value]
    if isinstance(value, str):
        return re.sub("|".join(map(re.escape, names)), lambda found: names[found[0]], value)
    return value
