"""A project, a scripted model and the product, so that a scenario is a few lines of data."""

import json
import os
import subprocess
import sys

import stepstack
from tests.support.endpoint import ScriptedEndpoint
from tests.support.native_calls import with_native_calls
from tests.support.projects import read_project, write_project

CALC = "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return a * 2\n"
TESTS = (
    "from calc import add, double\n\n\n"
    "def test_add():\n    assert add(2, 3) == 5\n\n\n"
    "def test_double():\n    assert double(4) == 8\n"
)
PROJECT = {"calc.py": CALC, "test_calc.py": TESTS}


def edit(path, code, prose=""):
    return (
        f"{prose}\n\n{path}\n```{'python' if path.endswith('.py') else ''}\n{code}\n```\n".lstrip()
    )


def plan(source):
    return f"```plan\n{source}\n```\n"


FIX = edit("calc.py", "def add(a, b):\n    return a + b")
BREAK = edit("calc.py", "def double(a):\n    return a * 3")


def instruction(prompt):
    return prompt.rsplit("\n", 1)[-1]


class Scenario:
    native_calls = False
    """Whether the script's text replies are sent as tool calls, where tools are offered."""

    def __init__(self, root, stack, files, replies, window):
        self.root = write_project(root, files)
        self.original = read_project(root)
        if self.native_calls:
            replies = with_native_calls(replies, lambda: self.endpoint)
        self.endpoint = stack.enter_context(ScriptedEndpoint(replies, window))
        self.prompts = self.endpoint.prompts
        self.events = []

    def call(self, function, *arguments, settings=None, **options):
        endpoint = {"base_url": self.endpoint.url, "model": "scripted", "python": sys.executable}
        options.setdefault("on_event", self.events.append)
        return getattr(stepstack, function)(
            *arguments, root=self.root, settings=endpoint | (settings or {}), **options
        )

    def run(self, request="Do it", **options):
        return self.call("run", request, **options)

    def start(self, *arguments, env=None):
        return subprocess.Popen(
            [sys.executable, "-m", "stepstack", *map(str, arguments)],
            cwd=self.root,
            env={
                **os.environ,
                **self.endpoint.env,
                "STEPSTACK_PYTHON": sys.executable,
                **(env or {}),
            },
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def cli(self, *arguments, env=None, stdin=""):
        process = self.start(*arguments, env=env)
        out, err = process.communicate(stdin)
        assert "Traceback" not in err, err
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def json(self, *arguments, **options):
        result = self.cli(*arguments, "--json", **options)
        return result.returncode, json.loads(result.stdout)

    def text(self, path):
        return (self.root / path).read_text(encoding="utf-8")

    def write(self, path, text):
        write_project(self.root, {path: text})

    @property
    def untouched(self):
        return read_project(self.root) == self.original
