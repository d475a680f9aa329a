"""Stepstack: a coding agent that runs as a language server.

The names in `__all__` are the public Python API. Every submodule is private.
"""

from typing import TYPE_CHECKING

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import StepstackError
from stepstack.core.events import (
    Activity,
    Checked,
    Event,
    Notice,
    Spent,
    StepChanged,
    TextDelta,
    TextRetracted,
    ToolCalled,
    ToolOutput,
    ToolReturned,
)
from stepstack.core.findings import Finding, Verdict
from stepstack.core.hunks import Hunk, hunks_of
from stepstack.core.runs import Question, RunReport

if TYPE_CHECKING:
    from stepstack.api import accept, apply, ask, check, commit, reject, resume, revise, run, undo

__version__ = "0.1.0"
__all__ = [
    "Activity",
    "CancelToken",
    "Checked",
    "Event",
    "Finding",
    "Hunk",
    "Notice",
    "Question",
    "RunReport",
    "Spent",
    "StepChanged",
    "StepstackError",
    "TextDelta",
    "TextRetracted",
    "ToolCalled",
    "ToolOutput",
    "ToolReturned",
    "Verdict",
    "accept",
    "apply",
    "ask",
    "check",
    "commit",
    "hunks_of",
    "reject",
    "resume",
    "revise",
    "run",
    "undo",
]


def __getattr__(name: str) -> object:
    # The functions bring the whole engine with them, which `stepstack lsp` must not wait for.
    if name not in __all__:
        raise AttributeError(f"module 'stepstack' has no attribute {name!r}")
    from stepstack import api

    return getattr(api, name)
