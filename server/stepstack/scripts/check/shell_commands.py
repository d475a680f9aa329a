"""Lists a shell script's commands, each with its words and the folder that it runs in."""

import functools
import posixpath
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from stepstack.core.text import printable, with_lf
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


def commands_in(sources: Sources, path: str, text: str) -> list[ShellCommand]:
    from tree_sitter import Parser

    # Instructions write `<file>` for a value of the reader's, which would parse as redirections.
    text = _ANGLED.sub(lambda found: found[1] or "*" * len(found[0]), printable(with_lf(text)))
    source = text.encode() + b"\n"
    walker = _Walker(sources, path, source)
    walker.visit(Parser(_bash()).parse(source).root_node)
    return walker.commands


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

    def visit(self, node: "Node") -> None:
        if node.is_error or len(self.commands) > _MOST_COMMANDS:
            self._forget(node)
        elif node.type == "command":
            self._command(node)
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
            self._list(node)
        else:
            self._children(node.named_children)

    def _children(self, nodes: Sequence["Node"]) -> None:
        for node in nodes:
            self.visit(node)

    def _list(self, node: "Node") -> None:
        first, *rest = node.named_children
        self.visit(first)
        is_test = text_of(first).startswith(("[", "test "))
        if is_test or any(child.type == "||" for child in node.children):
            with self._maybe():
                self._children(rest)
        else:
            self._children(rest)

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
        source = text_of(node)
        for name in re.findall(r"(\w+)\+?=", source):
            self._variables.pop(name, None)
        if folders and re.search(r"\b(cd|pushd)\b", source):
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
        elsewhere = self._source[node.end_byte :].decode()
        for name in re.findall(r"(\w+)\+?=", elsewhere):
            self._variables.pop(name, None)
        if re.search(r"\b(cd|pushd)\b", elsewhere):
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

    @property
    def _folder(self) -> str | None:
        return self._folders[0] if len(self._folders) == 1 else None

    def _expand(self, node: "Node") -> list[str]:
        return expand(node, self._variables, self._folder)

    def _words(self, node: "Node") -> list[Word]:
        row, offset = node.start_point
        before = self._source[node.start_byte - offset : node.start_byte]
        column = len(before.decode("utf-8", "replace")) + 1
        return [Word(text, row + 1, column) for text in self._expand(node)]

    def _command(self, node: "Node") -> None:
        parts = [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
        self._children(parts)
        words = [word for part in parts for word in self._words(part)]
        if not words:
            return
        statement, redirects = _redirects_of(node)
        command = ShellCommand((), self._folders, guarded=self._guards > 0)
        for redirect in redirects:
            if redirect.type == "heredoc_redirect":
                command = replace(command, document=_document(redirect))
            # The grammar counts the words after a redirection as its own.
            after = redirect.children_by_field_name("destination")
            targets = [word for part in after for word in self._words(part)]
            command = replace(command, redirects=(*command.redirects, *targets[:1]))
            words += targets[1:]
        if statement.has_error or _is_followed_by_error(statement):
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


def _redirects_of(command: "Node") -> tuple["Node", list["Node"]]:
    """Return the statement that holds a command's redirections, and those redirections.

    The grammar attaches the last command's redirections to the whole list or pipeline.
    """
    node = command
    while node.parent and node.parent.type in ("list", "pipeline") and not node.next_named_sibling:
        node = node.parent
    own = command.children_by_field_name("redirect")
    if node.parent and node.parent.type == "redirected_statement":
        return node.parent, own + node.parent.children_by_field_name("redirect")
    return command, own


def _is_followed_by_error(node: "Node") -> bool:
    following = node.next_sibling
    return bool(following and following.is_error and following.start_point[0] == node.end_point[0])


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
