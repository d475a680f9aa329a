"""Finds the program behind wrappers such as `env`, `uv run`, `torchrun` and `accelerate launch`."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from stepstack.scripts.check.shell_words import Word

_PYTHON = re.compile(r"(?:i?python|pypy)[\d.]*(?:\.exe)?|py")
_ASSIGNMENT = re.compile(r"\w+=")
_WRAPPERS = frozenset(
    {"env", "time", "nohup", "exec", "nice", "sudo", "timeout", "stdbuf", "xvfb-run", "taskset"}
    | {"srun", "mpirun", "mpiexec", "horovodrun", "numactl", "ionice", "setsid"}
)
_RUNNERS = frozenset({"uv", "poetry", "pipenv", "pdm", "hatch", "conda", "pixi", "rye"})
_LAUNCHERS = frozenset({"torchrun", "deepspeed", "accelerate", "coverage", "colossalai"})
_LAUNCHER_MODULES = frozenset(
    {"torch.distributed.launch", "torch.distributed.run", "accelerate.commands.launch"}
    | {"paddle.distributed.launch", "cProfile", "pdb", "coverage"}
)
KNOWN_LAUNCHERS = frozenset(
    {*_WRAPPERS, *_RUNNERS, *_LAUNCHERS, *(name.partition(".")[0] for name in _LAUNCHER_MODULES)}
)
"""The programs and packages above. They are real, whether or not they are installed."""
_CHANGES_FOLDER = ("--chdir", "--directory", "--cwd", "--project", "-C")


@dataclass(frozen=True)
class Launch:
    """What a command runs, and the arguments that it passes."""

    kind: Literal["file", "module", "code", "shell", "command"]
    target: Word
    arguments: Sequence[Word] = ()
    adds_arguments: bool = False
    """The launcher passes some of its own, such as a rank."""


def launch_of(words: Sequence[Word], project_commands: Sequence[str]) -> Launch | None:
    """Return what a command runs, or None if that cannot be told."""
    head, rest = words[0], words[1:]
    name = posixpath.basename(head.text)
    if _PYTHON.fullmatch(name):
        return _python(rest)
    if name in project_commands:
        return Launch("command", head, rest)
    if name in _LAUNCHERS:
        return _launched(rest)
    if name in ("bash", "sh", "zsh", "source", "."):
        files = [word for word in rest if not re.fullmatch(r"-[euxv]+", word.text)]
        return Launch("shell", files[0]) if files and files[0].text[:1] != "-" else None
    if name in _WRAPPERS or (name in _RUNNERS and rest and rest[0].text == "run"):
        return _wrapped(rest, project_commands)
    if "/" in head.text:
        return Launch("shell" if name.endswith(".sh") else "file", head, rest)
    return Launch("command", head, rest)


def _wrapped(words: Sequence[Word], project_commands: Sequence[str]) -> Launch | None:
    for position, word in enumerate(words):
        name = posixpath.basename(word.text)
        if word.text.startswith(_CHANGES_FOLDER):
            return None
        after_option = position > 0 and words[position - 1].text in ("--with", "--python", "--name")
        if after_option or _ASSIGNMENT.match(word.text) or word.text.startswith("-"):
            continue
        if _PYTHON.fullmatch(name) or name in {*_LAUNCHERS, *project_commands, "bash", "sh"}:
            return launch_of(words[position:], project_commands)
        if name.endswith(".py"):
            return Launch("file", word, words[position + 1 :])
    return None


def _python(words: Sequence[Word]) -> Launch | None:
    position = 0
    while position < len(words):
        word, rest = words[position], words[position + 1 :]
        if re.fullmatch(r"-[uBOEIsSb]*[mc]", word.text) and rest:
            if word.text.endswith("c"):
                return Launch("code", rest[0])
            if rest[0].text in _LAUNCHER_MODULES:
                return _launched(rest[1:])
            return Launch("module", rest[0], rest[1:])
        if word.text.startswith("-m") and len(word.text) > 2:
            return Launch("module", Word(word.text[2:], word.line, word.column + 2), rest)
        if word.text == "-":
            break
        if not word.text.startswith("-"):
            return Launch("file", word, rest)
        position += 2 if word.text in ("-W", "-X") else 1
    return Launch("code", Word("", 0, 0))


def _launched(words: Sequence[Word]) -> Launch | None:
    """Find the program among a launcher's words by its shape, as the options vary by version."""
    for position, word in enumerate(words):
        rest = words[position + 1 :]
        if word.text in ("-m", "--module") and rest and re.fullmatch(r"\w[\w.]*", rest[0].text):
            return Launch("module", rest[0], rest[1:], adds_arguments=True)
        if word.text.endswith(".py") and not word.text.startswith("-"):
            return Launch("file", word, rest, adds_arguments=True)
        if word.text in ("--no-python", "--no_python"):
            break
    return None
