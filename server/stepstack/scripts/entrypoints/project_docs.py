"""Extracts the passages and example commands from a project's README and docs."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass

from stepstack.scripts.entrypoints.catalog import console_commands
from stepstack.scripts.entrypoints.project_sources import Sources

_MOST_DOCUMENTS = 400
_DOCUMENT = re.compile(r"\.(?:md|markdown|rst|mdx)$|(?:^|/)readme(?:\.txt)?$", re.IGNORECASE)
_NOT_INSTRUCTIONS = re.compile(
    r"change|history|news|release|licen[cs]e|conduct|authors|whatsnew|(?:^|/)(?:\.|tests?/)", re.I
)
_PROMPT = r"[ \t]*(?:(?:\(\w+\) )?[$%>] +)?"
_RUNNERS = r"python[\d.]*|torchrun|accelerate|deepspeed|bash|sh|make|npm|uv run|\./[\w/.-]+"
_BLOCK = re.compile(r"^[ \t]*```.*?^[ \t]*```[ \t]*$|(?:^[ \t]*(?!```)\S.*?$\n?)+", re.M | re.S)
_DECORATION = re.compile(r"^\s*(?:[=~^*#-]{3,}|\.\. .*|\[?!\[.*|<.*>|:\w+:.*)\s*$\n?", re.MULTILINE)


@dataclass(frozen=True)
class Example:
    path: str
    command: str
    caption: str
    """The words just before it."""


@dataclass(frozen=True)
class Passage:
    path: str
    text: str


def documented_commands(sources: Sources) -> Iterator[Example]:
    programs = "|".join([_RUNNERS, *map(re.escape, console_commands(sources))])
    pattern = re.compile(
        rf"^({_PROMPT})((?:\w+=\S* +)*(?:{programs})(?: (?:.*\\\n)*.*)?)$", re.MULTILINE
    )
    for path in _documents(sources):
        text, seen = sources.text(path), set()
        for found in pattern.finditer(text):
            prompt, command = found.groups()
            before = text[: found.start()]
            is_fenced = len(re.findall(r"^[ \t]*```", before, re.MULTILINE)) % 2
            is_code = is_fenced or prompt.strip() in ("$", "%") or prompt.startswith(("  ", "\t"))
            # Where commands have a prompt, a line without one is their output.
            block = before.rpartition("```" if is_fenced else "\n\n")[2]
            is_output = not prompt.strip() and re.search(
                r"^\s*(\$|>>>) |usage:", block, re.M | re.I
            )
            command = re.sub(r"\s*\\\n\s*", " ", command).strip()
            is_code = is_code and ".. toctree::" not in "".join(before.split("\n\n")[-2:])
            if is_code and not is_output and command not in seen and not _is_prose(command):
                seen.add(command)
                yield Example(path, command, _caption(before))


def passages(sources: Sources) -> Iterator[Passage]:
    """Yield the docs' paragraphs, each with the code that follows it."""
    for path in _documents(sources):
        pending = ""
        for found in _BLOCK.finditer(sources.text(path)):
            is_code = found[0].startswith(("  ", "\t", ">>>")) or "```" in found[0]
            if not is_code and len(pending) > 80:
                yield Passage(path, re.sub(r"\n{3,}", "\n", pending.strip()))
                pending = ""
            pending += textwrap.dedent(_DECORATION.sub("", found[0])).strip() + "\n"
        if pending.strip():
            yield Passage(path, pending.strip())


def _documents(sources: Sources) -> list[str]:
    tree = sources.tree
    paths = (p for p in tree.paths if _DOCUMENT.search(p) and not _NOT_INSTRUCTIONS.search(p))
    nearest_first = sorted(paths, key=lambda path: (path.count("/"), path))
    return [path for path in nearest_first[:_MOST_DOCUMENTS] if tree.visible(path)]


def _is_prose(line: str) -> bool:
    return re.match(r"\S+ (?:is|can|will|has|sure|[=(:])(?:\s|$)", line) is not None


def _caption(before: str) -> str:
    for line in reversed(before[-600:].splitlines()):
        words = line.strip(" \t#*:-=")
        if len(words.split()) > 1 and not words.startswith(("```", "..", "$")):
            return words if words[0].isupper() else ""
    return ""
