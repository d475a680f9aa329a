"""Parses a shell command into the programs that it calls."""

import os
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

Words = tuple[str, ...]

_PLAIN_NODES = {
    *("program", "list", "pipeline", "command", "command_name", "redirected_statement"),
    *("word", "number", "raw_string", "string", "string_content", "concatenation"),
    *("&&", "||", ";", "|", '"'),
}
_HARMLESS_REDIRECT = re.compile(rb"[12]?>&[12]|[12]?> ?/dev/null")
_UNCLEAR = re.compile(r"[^ -~]|[$`\\#]")
_UNCLEAR_TO_CMD = re.compile(r"[%^'!;]")
_WRAPPER = re.compile(r"sudo|env|time|timeout|nice|nohup|command|exec|corepack|\w+=.*|\d+[smh]?")
_GIT_OPTIONS_WITH_VALUE = ("-C", "-c", "--git-dir", "--work-tree")


@dataclass(frozen=True)
class ParsedCommand:
    calls: tuple[Words, ...]
    """The words of each simple command, wherever it stands."""
    is_plain: bool
    """It is only literal words joined by `&&`, `||`, `;` and `|`, so it does nothing else."""

    def programs(self) -> Iterator[Words]:
        """Yield each call as the program's bare name and its arguments.

        Wrappers are dropped, so `env A=1 .venv/bin/python3 -m pip list` gives `pip list`.
        """
        for call in self.calls:
            words = list(call)
            while words and _WRAPPER.fullmatch(words[0]):
                del words[0]
            if words and program_name(words[0]) in ("python", "py") and words[1:2] == ["-m"]:
                del words[:2]
            if words:
                yield (program_name(words[0]), *words[1:])

    def git_commands(self) -> set[str]:
        """Return the git subcommands that it calls."""
        found = set()
        for program, *arguments in self.programs():
            while program == "git" and arguments and arguments[0].startswith("-"):
                del arguments[: 2 if arguments[0] in _GIT_OPTIONS_WITH_VALUE else 1]
            if program == "git":
                found.update(arguments[:1])
        return found


def program_name(word: str) -> str:
    """Return a program's name without its folder, version or Windows suffix."""
    return re.sub(r"[\d.]*(\.(exe|cmd|bat))?$", "", re.split(r"[/\\]", word)[-1])


@lru_cache(maxsize=8)
def parse_command(text: str) -> ParsedCommand:
    """Parse a command. One with a syntax error is not plain, and has the calls that were found."""
    import tree_sitter_bash
    from tree_sitter import Language, Parser

    source = text.encode(errors="replace")
    root = Parser(Language(tree_sitter_bash.language())).parse(source).root_node
    unclear = _UNCLEAR.search(text) or (os.name == "nt" and _UNCLEAR_TO_CMD.search(text))
    calls, is_plain, pending = [], not (root.has_error or unclear), [root]
    while pending:
        node = pending.pop()
        if node.type == "file_redirect" and _HARMLESS_REDIRECT.fullmatch(node.text or b""):
            continue
        is_plain &= node.type in _PLAIN_NODES
        if node.type == "command":
            calls.append(tuple(_unquoted(word.text or b"") for word in node.named_children))
        pending += reversed(node.children)
    return ParsedCommand(tuple(calls), is_plain and bool(calls))


def _unquoted(source: bytes) -> str:
    word = source.decode(errors="replace")
    try:
        return " ".join(shlex.split(word)) if len(word) < 1000 else word
    except ValueError:
        return word
