"""Reads a request for a new Python program that lists its requirements."""

import re
import sys
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from stepstack.journal.records import RunRecord
from stepstack.strategies.small.features.routes import named_routes
from stepstack.syntax.requirement_lists import split_requirements
from stepstack.syntax.start_commands import PORT, StartCommand, start_commands

FEWEST_REQUIREMENTS = 3
_PYTHON_FILE = re.compile(r"(?<![\w./-])([\w./-]+)\.py\b")
_MODULE = re.compile(r"\b(?:module|library|package)(?: called| named)? `(\w+)`")
# One Python file that pytest can drive is all that these steps can build.
_OUT_OF_REACH = re.compile(
    r"\b(JavaScript|TypeScript|Node|Rust|Java|in Go|Ruby|PHP|C\+\+|C#"
    r"|HTML|CSS|Django|unittest|[Tt]kinter|[Pp]ygame|curses|GUI)(?!\w)"
)
# Such an item asks for something other than behaviour, which no test can be written for.
_NOT_BEHAVIOUR = re.compile(r"(?i)\b(readme|dockerfile|pyproject|requirements\.txt)\b")
_FRAMEWORK = re.compile(r"(?i)\b(flask|fastapi|starlette|bottle|aiohttp|tornado|falcon|wsgi\w*)\b")
_LONGEST_NAME = 6


@dataclass(frozen=True)
class Specification:
    overview: str
    """All of the request but its list."""
    requirements: tuple[str, ...]
    kind: Literal["service", "command", "library"]
    command: StartCommand
    """A library has only its `script`."""

    @property
    def path(self) -> str:
        return self.command.script

    @property
    def module(self) -> str:
        return self.path.removesuffix(".py")

    @property
    def test_path(self) -> str:
        return f"test_{self.path}"

    @property
    def names_a_framework(self) -> bool:
        return bool(_FRAMEWORK.search(self.overview))

    def test_name(self, number: int) -> str:
        words = re.findall(r"[a-z0-9]+", self.requirements[number - 1].lower())
        return "_".join(["test", str(number), *words[:_LONGEST_NAME]])

    def number_of(self, step: str) -> int:
        """Return the number of the requirement that is a step's text, or 0."""
        return self.requirements.index(step) + 1 if step in self.requirements else 0


def specification_of(run: RunRecord) -> Specification | None:
    """Return None unless the run asks for a Python program of one file, in an empty folder."""
    request = run.request
    is_new = run.from_scratch and not (run.earlier_requests or request.plan or request.goals)
    can_test = request.checks and request.mode != "ask"
    return _read(request.text) if is_new and can_test else None


@lru_cache(maxsize=4)
def _read(request: str) -> Specification | None:
    overview, requirements = split_requirements(request)
    files = {name for name in _PYTHON_FILE.findall(request) if not name.startswith("test")}
    modules = files or set(_MODULE.findall(overview))
    is_python = (files or re.search(r"(?i)\bpython", request)) and not _OUT_OF_REACH.search(request)
    is_service = bool(named_routes(request))
    if not is_python or len(modules) > 1 or len(requirements) < FEWEST_REQUIREMENTS:
        return None
    module = min(modules, default="app" if is_service else "")
    if not module.isidentifier() or module in sys.stdlib_module_names:
        return None
    named = start_commands(request)
    command = named[0] if named else StartCommand(f"{module}.py", ())
    if is_service:
        return Specification(overview, tuple(requirements), "service", _with_a_port(command))
    return Specification(overview, tuple(requirements), "command" if named else "library", command)


def is_behaviour(requirement: str) -> bool:
    return not _NOT_BEHAVIOUR.search(requirement)


def _with_a_port(command: StartCommand) -> StartCommand:
    """Return the command with a place for the port, since tests have to choose a free one."""
    words = [re.sub(r"\b\d{2,5}$", PORT, word) for word in command.arguments]
    has_one = any(PORT in word for word in words)
    return StartCommand(command.script, tuple(words if has_one else [*words, PORT]))
