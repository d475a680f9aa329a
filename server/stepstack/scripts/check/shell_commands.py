"""Lists a shell script's commands, each with its words and the folder that it runs in."""

import functools
import posixpath
import re
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from stepstack.scripts.check.shell_words import ROOT, UNKNOWN_TEXT, Word, expand, joined
from stepstack.scripts.entrypoints.project_sources import Sources
from stepstack.syntax.grammars import text_of

if TYPE_CHECKING:
    from tree_sitter import Language, Node

_ANGLED = re.compile(
    r"""('[^'\n]*'|"[^"\n]*")|(?<!<)<[A-Za-z][^<>\n|;&$]*(?<!\s)(?<!\s\d)>(?![&>])"""
)
_MOST_TURNS = 8
_MOST_COMMANDS = 5_000
_MOST_PIPES = 2_000
"""In one pipeline. The grammar takes quadratic time and memory on one that has a syntax error."""
_MOST_VARIABLES = 500
"""Further ones count as unknown, since each branch copies them all."""
_ASSIGNED = re.compile(rb"\b(\w++)\+?=")
_CHANGES_FOLDER = re.compile(rb"\b(?:cd|pushd)\b")
_BRANCHES = ("if_statement", "case_statement", "while_statement", "c_style_for_statement")
_ALTERNATIVES = ("elif_clause", "else_clause", "case_item")
_SUBSHELLS = ("subshell", "command_substitution", "process_substitution")
_SETS_VARIABLES = ("read", "unset", "getopts", "mapfile", "readarray", "printf", "let")


@dataclass(frozen=True)
class ShellCommand:
    words: tuple[Word, ...]
    folders: tuple[str, ...]
    """Where it may run, likeliest first. Empty if that is unknown or outside the project."""
    redirects: tuple[Word, ...] = ()
    document: Word | None = None
    """The here-document that it reads."""
    guarded: bool = False
    """It runs only under some condition."""


def commands_in(sources: Sources, path: str, text: str) -> tuple[list[ShellCommand], str]:
    """Return a script's commands, and the reason if only the first ones could be read."""
    from tree_sitter import Parser

    # Instructions write `<file>` for a value of the reader's, which would parse as redirections.
    text = _ANGLED.sub(lambda found: found[1] or "*" * len(found[0]), text)
    end = _start_of_overlong_pipeline(text)
    source = text[:end].encode() + b"\n"
    walker = _Walker(sources, path, source)
    try:
        walker.visit(Parser(_bash()).parse(source).root_node)
    except RecursionError:
        return walker.commands, "it is nested too deeply"
    except _TooManyCommands:
        return walker.commands, f"it has over {_MOST_COMMANDS:,} commands"
    return walker.commands, "" if end is None else f"a pipeline has over {_MOST_PIPES:,} commands"


def _start_of_overlong_pipeline(text: str) -> int | None:
    start = pipes = 0
    for found in re.finditer(r"\|\||(\|)\s*|\\\n|(\n)", text):
        start, pipes = (found.end(), 0) if found[2] else (start, pipes + bool(found[1]))
        if pipes > _MOST_PIPES:
            return start
    return None


def locate(sources: Sources, folders: Sequence[str], path: str) -> list[str]:
    """Return the project paths that `path` may mean, when the command runs in one of `folders`."""
    root = sources.tree.root.as_posix()
    for prefix in (ROOT, root):
        if path == prefix or path.startswith(prefix + "/"):
            folders, path = [""], "." + path.removeprefix(prefix)
    if UNKNOWN_TEXT in path or path.startswith(("/", "~")):
        return []
    found = (posixpath.normpath(posixpath.join(folder, path)) for folder in folders)
    return ["" if each == "." else each for each in found if not each.startswith("..")]


class _TooManyCommands(Exception):
    pass


@dataclass(frozen=True)
class _Surroundings:
    """What a command needs to know of the nodes around it.

    The walker hands this down, because finding a node's parent or sibling takes time in
    proportion to the length of the pipeline or script that holds it.
    """

    redirected: "Node | None" = None
    """The statement whose redirections it gets. The grammar attaches the last command's to the
    whole list or pipeline."""
    before_error: bool = False
    """A syntax error follows on the same line, so some of its words may be missing."""


_PLAIN = _Surroundings()


class _Walker:
    """Walks a script's syntax tree, and tracks its variables and its working folder."""

    def __init__(self, sources: Sources, path: str, source: bytes) -> None:
        self.commands: list[ShellCommand] = []
        self._sources = sources
        self._source = source
        own = [f"{ROOT}/{path}"]
        self._variables: dict[str, Sequence[str]] = {"0": own, "BASH_SOURCE": own}
        # People run a script from the root or from its own folder, and it does not say which.
        parts = path.split("/")
        self._folders = tuple("/".join(parts[:depth]) for depth in range(len(parts)))
        self._pushed: list[tuple[str, ...]] = []
        self._previous: tuple[str, ...] = ()
        self._functions: dict[str, Node] = {}
        self._clones: set[str] = set()
        self._guards = 0
        self._last_assigned = {
            each[1].decode(): each.start() for each in _ASSIGNED.finditer(source)
        }
        self._last_cd = max((each.start() for each in _CHANGES_FOLDER.finditer(source)), default=-1)
        starts_character = (byte & 0xC0 != 0x80 for byte in source)
        self._characters_before = array("L", accumulate(starts_character, initial=0))

    def visit(self, node: "Node", around: _Surroundings = _PLAIN) -> None:
        if node.is_error:
            self._forget(node)
        elif node.type == "command":
            self._command(node, around)
        elif node.type == "variable_assignment":
            self._assign(node)
        elif node.type == "for_statement":
            self._loop(node)
        elif node.type == "function_definition":
            self._function(node)
        elif node.type == "unset_command":
            self._variables.clear()
        elif node.type in _SUBSHELLS:
            outer = self._folders, dict(self._variables)
            self._children(node.named_children)
            self._folders, self._variables = outer
        elif node.type in _BRANCHES:
            self._branches(node)
        elif node.type == "list":
            self._list(node, around)
        elif node.type == "pipeline":
            self._children(node.named_children, around)
        elif node.type == "redirected_statement":
            body, *redirects = node.named_children
            self.visit(body, replace(around, redirected=node))
            self._children(redirects)
        else:
            self._children(node.named_children)

    def _children(self, nodes: Sequence["Node"], around_last: _Surroundings = _PLAIN) -> None:
        for node, following in pairwise(nodes):
            is_cut = following.is_error and following.start_point[0] == node.end_point[0]
            self.visit(node, _Surroundings(before_error=is_cut))
        if nodes:
            self.visit(nodes[-1], around_last)

    def _list(self, node: "Node", around: _Surroundings) -> None:
        """Visit `a && b || c`. The grammar nests it to the left, too deeply for recursion."""
        links = [node]
        while (first := links[-1].named_children[0]).type == "list":
            links.append(first)
        self.visit(first)
        is_test = self._source.startswith((b"[", b"test "), first.start_byte)
        for link in reversed(links):
            is_optional = is_test or any(child.type == "||" for child in link.children)
            with self._maybe() if is_optional else nullcontext():
                self._children(link.named_children[1:], around if link is node else _PLAIN)

    def _branches(self, node: "Node") -> None:
        if node.type != "if_statement":
            self._forget(node, folders=False)
        before = self._folders, dict(self._variables)
        with self._maybe():
            for child in node.named_children:
                if child.type in _ALTERNATIVES:
                    self._folders, self._variables = before[0], dict(before[1])
                self.visit(child)
        self._forget(node)

    @contextmanager
    def _maybe(self) -> Iterator[None]:
        folders, variables = self._folders, dict(self._variables)
        self._guards += 1
        yield
        self._guards -= 1
        self._folders = folders if folders == self._folders else ()
        self._variables = {k: v for k, v in variables.items() if self._variables.get(k) == v}

    def _forget(self, node: "Node", *, folders: bool = True) -> None:
        """Forget the variables, and the folder, that the code in `node` may change."""
        for name in _ASSIGNED.findall(self._source, node.start_byte, node.end_byte):
            self._variables.pop(name.decode(), None)
        if folders and _CHANGES_FOLDER.search(self._source, node.start_byte, node.end_byte):
            self._folders = ()

    def _loop(self, node: "Node") -> None:
        name = text_of(node.child_by_field_name("variable"))
        values = [
            each for part in node.children_by_field_name("value") for each in self._expand(part)
        ]
        body = node.child_by_field_name("body")
        turns = values[: _MOST_TURNS if self._guards < 2 else 1] or [UNKNOWN_TEXT]
        with self._maybe():
            for value in turns if body and "continue" not in text_of(body) else [UNKNOWN_TEXT]:
                self._variables[name] = [value]
                self._children([body] if body else [])
        self._forget(node, folders=False)

    def _function(self, node: "Node") -> None:
        self._functions[text_of(node.child_by_field_name("name"))] = node
        outer = self._folders, dict(self._variables)
        # The function runs later, so what the rest of the script changes is unknown in it.
        end, assigned = node.end_byte, self._last_assigned
        self._variables = {k: v for k, v in outer[1].items() if assigned.get(k, -1) < end}
        if self._last_cd >= end:
            self._folders = ()
        with self._maybe():
            self._children(node.named_children[1:])
        self._folders, self._variables = outer

    def _assign(self, node: "Node") -> None:
        name = text_of(node.child_by_field_name("name")).partition("[")[0]
        value = node.child_by_field_name("value")
        old = self._variables.get(name, [UNKNOWN_TEXT])
        adds = any(child.type == "+=" for child in node.children)
        if value and value.type == "array":
            parts = (part for part in value.named_children if part.type != "comment")
            items = [each for part in parts for each in self._expand(part)]
            self._variables[name] = [*old, *items] if adds else items
        elif text_of(node).startswith(f"{name}["):
            self._variables.pop(name, None)
        else:
            self._children([value] if value else [])
            # A bare `NAME=` is often left for the reader to fill in.
            text = joined(value, self._variables, self._folder) if value else UNKNOWN_TEXT
            self._variables[name] = [" ".join(old) * adds + text]
        if len(self._variables) > _MOST_VARIABLES:
            self._variables.pop(name, None)

    @property
    def _folder(self) -> str | None:
        return self._folders[0] if len(self._folders) == 1 else None

    def _expand(self, node: "Node") -> list[str]:
        return expand(node, self._variables, self._folder)

    def _words(self, node: "Node") -> list[Word]:
        row, offset = node.start_point
        before = self._characters_before
        column = before[node.start_byte] - before[node.start_byte - offset] + 1
        return [Word(text, row + 1, column) for text in self._expand(node)]

    def _command(self, node: "Node", around: _Surroundings) -> None:
        if len(self.commands) >= _MOST_COMMANDS:
            raise _TooManyCommands
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        self._children(parts)
        words = [word for part in parts for word in self._words(part)]
        if not words:
            return
        redirects = node.children_by_field_name("redirect")
        if around.redirected:
            redirects += around.redirected.children_by_field_name("redirect")
        command = ShellCommand((), self._folders, guarded=self._guards > 0)
        for redirect in redirects:
            if redirect.type == "heredoc_redirect":
                command = replace(command, document=_document(redirect))
            # The grammar counts the words after a redirection as its own.
            after = redirect.children_by_field_name("destination")
            targets = [word for part in after for word in self._words(part)]
            command = replace(command, redirects=(*command.redirects, *targets[:1]))
            words += targets[1:]
        if (around.redirected or node).has_error or around.before_error:
            words = [*words[:2], replace(words[0], text=UNKNOWN_TEXT)]
        if function := self._functions.get(words[0].text):
            self._forget(function)
        else:
            self.commands.append(replace(command, words=tuple(words)))
            self._follow([word.text for word in words])

    def _follow(self, words: list[str]) -> None:
        """Apply a command's effect on the folder and the variables."""
        name, *arguments = [word for word in words if word not in ("--", "-P", "-L")] or [""]
        if name in ("cd", "pushd"):
            self._pushed += [self._folders] * (name == "pushd")
            target = arguments[0] if arguments else "~"
            entered = self._previous if target == "-" else self._entered(target)
            self._previous, self._folders = self._folders, entered
        elif name == "popd":
            self._folders = self._pushed.pop() if self._pushed else ()
        elif name in ("source", ".", "eval") and not "".join(arguments).endswith("activate"):
            self._variables = {
                k: v for k, v in self._variables.items() if k in ("0", "BASH_SOURCE")
            }
        elif name in _SETS_VARIABLES:
            for argument in arguments:
                self._variables.pop(argument, None)
        elif words[:2] == ["git", "clone"]:
            self._clones |= {posixpath.basename(word).removesuffix(".git") for word in words[2:]}

    def _entered(self, target: str) -> tuple[str, ...]:
        first, _, rest = target.removeprefix("./").partition("/")
        folders = self._folders
        if first in self._clones:
            # Instructions often begin by cloning the very project that they are in.
            if not self._sources.tree.root.name.lower().startswith(first.lower()):
                return ()
            folders, target = ("",), rest or "."
        found = locate(self._sources, folders, target)
        return tuple(folder for folder in found if folder in self._sources.folders)


def _document(redirect: "Node") -> Word | None:
    for child in redirect.children:
        if child.type == "heredoc_body" and not child.named_children:
            return Word(text_of(child), child.start_point[0] + 1, 1)
    return None


@functools.cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())
