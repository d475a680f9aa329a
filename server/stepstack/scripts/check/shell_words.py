"""Expands shell words, as far as that can be done without running anything."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from stepstack.core.findings import Finding, Severity
from stepstack.syntax.grammars import text_of

if TYPE_CHECKING:
    from tree_sitter import Node

UNKNOWN_TEXT = "\0"
"""Stands for text that is known only at run time."""
ROOT = "/\1"
"""Stands for the absolute path of the project."""
_BREAK = "\2"
_LONGEST_VALUE = 10_000
"""A longer value counts as unknown, since `A=$A$A` in a loop doubles it at every turn."""

Variables = Mapping[str, Sequence[str]]

_EXPANSION = re.compile(r"\$\{?(\w+|@)(\[[@*0]\])?(?:(:?[-=])([^{}$]+)|(%/\*))?\}?")
_PATTERN = re.compile(r"(?<!\\)[*?]|^~|^(?>.*?(?<!\\)\{)(?>.*?(?:,|\.\.)).*\}")
_PLACEHOLDER = re.compile(r"^\[[^\d\"']|[^\d\"'\]]\]+$|\.\.\.|…|^\{\{?\w+\}?\}$|^<.+>$")


@dataclass(frozen=True)
class Word:
    text: str
    line: int
    column: int

    @property
    def known(self) -> bool:
        return UNKNOWN_TEXT not in self.text and ROOT not in self.text

    def finding(self, code: str, message: str, severity: Severity = "error") -> Finding:
        return Finding("", self.line, code, message, severity, column=self.column)


def expand(node: "Node", variables: Variables, folder: str | None) -> list[str]:
    """Return the words that `node` expands to. `folder` is the working directory, if known."""
    source = text_of(node)
    if len(source) > _LONGEST_VALUE:
        return [UNKNOWN_TEXT]
    bare = re.sub(r"\$\{[^}]*\}|\$\(.*\)|'[^']*'|\"[^\"]*\"", "x", source)
    if _PATTERN.search(bare) or _PLACEHOLDER.search(bare):
        option = re.match(r"--?\w[\w-]*=", source)
        return [option[0] + UNKNOWN_TEXT if option else UNKNOWN_TEXT]
    words = _text(node, variables, folder, quoted=False).split(_BREAK)
    keeps_empty = len(words) == 1 and source[:1] in "'\"" and "[@]" not in source
    return [word for word in words if word or keeps_empty]


def joined(node: "Node", variables: Variables, folder: str | None) -> str:
    """Expand `node` without splitting it into words, as an assignment does."""
    return _text(node, variables, folder, quoted=True).replace(_BREAK, " ")


def _text(node: "Node", variables: Variables, folder: str | None, *, quoted: bool) -> str:
    source = text_of(node)
    match node.type:
        case "word" | "number" | "==" | "=~" | "$" | "variable_name" | "regex":
            return re.sub(r"\\(.)", r"\1", source.replace("\\\n", ""))
        case "raw_string":
            return source[1:-1]
        case "string":
            return _string(node, variables, folder)
        case "concatenation" | "command_name":
            return "".join(_text(part, variables, folder, quoted=quoted) for part in node.children)
        case "simple_expansion" | "expansion":
            value = _variable(source.strip(), variables, folder)
        case "command_substitution":
            value = _substitution(node, variables, folder)
        case _:
            return UNKNOWN_TEXT
    return value if quoted else re.sub(r"\s+", _BREAK, value)


def _string(node: "Node", variables: Variables, folder: str | None) -> str:
    """Expand a double-quoted string.

    It is cut by position, because the grammar leaves white space out of a string's parts.
    """
    data, pieces, position = node.text or b"", [], 1
    for part in node.named_children:
        if part.type != "string_content":
            start = part.end_byte - node.start_byte - len((part.text or b"").lstrip())
            pieces += [
                _unescaped(data[position:start]),
                _text(part, variables, folder, quoted=True),
            ]
            position = part.end_byte - node.start_byte
    return "".join(pieces) + _unescaped(data[position:-1])


def _unescaped(data: bytes) -> str:
    return re.sub(r'\\([$`"\\])|\\\n', r"\1", data.decode("utf-8", "replace"))


def _variable(source: str, variables: Variables, folder: str | None) -> str:
    found = _EXPANSION.fullmatch(source)
    if not found:
        return UNKNOWN_TEXT
    name, index, _, default, parent = found.groups()
    if name == "PWD":
        return _absolute(folder)
    values = variables.get(name)
    if default and not any(values or ()):
        return default.strip("\"'")
    if values is None:
        return UNKNOWN_TEXT
    value = _BREAK.join(values if index in ("[@]", "[*]") else values[:1])
    if len(value) > _LONGEST_VALUE:
        return UNKNOWN_TEXT
    return posixpath.dirname(value) or UNKNOWN_TEXT if parent else value


def _substitution(node: "Node", variables: Variables, folder: str | None) -> str:
    """Expand `$(...)` if it is an idiom by which a script finds its own folder."""
    words = [
        joined(part, variables, folder)
        for command in _commands(node)
        for part in command.named_children
        if part.type != "file_redirect"
    ]
    match [word for word in words if word not in ("--", "-P", "-f")]:
        case ["pwd"]:
            return _absolute(folder)
        case ["git", "rev-parse", "--show-toplevel"]:
            return ROOT
        case ["dirname", path] if UNKNOWN_TEXT not in path:
            return posixpath.dirname(path) or "."
        case ["cd", path, "pwd"] | ["realpath" | "readlink", path] if path.startswith(ROOT):
            return posixpath.normpath(path)
    return UNKNOWN_TEXT


def _commands(node: "Node") -> list["Node"]:
    if node.type == "command":
        return [node]
    return [command for child in node.named_children for command in _commands(child)]


def _absolute(folder: str | None) -> str:
    return UNKNOWN_TEXT if folder is None else f"{ROOT}/{folder}".rstrip("/")
