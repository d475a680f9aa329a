"""Removes the prompt's examples from a reply. Weaker models copy them beside their answer."""

import re
from collections.abc import Container
from functools import cache
from pathlib import PurePosixPath

from stepstack.strategies.domain import PROMPTS

_STEP = re.compile(r"^[ \t]*(?:\d+[.)]|[-*])[ \t]+(.+)\n?", re.MULTILINE)
_FILE = re.compile(r"^([\w/]+\.\w+)\n```\w*\n.*?\n```$", re.MULTILINE | re.DOTALL)
_PATH = re.compile(r"[\w/]+\.[a-z]+\b")


def without_copied_examples(reply: str, asked: str, paths: Container[str]) -> str:
    """Drop steps and files that repeat an example, unless its file exists or was asked for."""

    def is_foreign(text: str) -> bool:
        return not any(
            path in paths or PurePosixPath(path).stem.removeprefix("test_") in asked.lower()
            for path in _PATH.findall(text)
        )

    for file in _FILE.finditer(_examples()):
        if is_foreign(file[1]):
            reply = reply.replace(file[0], "")
    steps = {_words(text) for text in _STEP.findall(_examples()) if is_foreign(text)}
    return _STEP.sub(lambda step: "" if _words(step[1]) in steps else step[0], reply)


@cache
def _examples() -> str:
    """Return our own examples only: a custom domain's list may be meant to be followed."""
    names = ("rules.txt", "plan.txt")
    return "\n".join((PROMPTS / "code" / name).read_text(encoding="utf-8") for name in names)


def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text.lower()))
