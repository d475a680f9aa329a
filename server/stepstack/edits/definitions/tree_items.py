"""Reads the items of the languages that tree-sitter parses."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import TYPE_CHECKING

from stepstack.edits.definitions.indentation import indent_of
from stepstack.edits.definitions.items import CodeItem, ItemKind, ParsedCode, start_of_comments
from stepstack.syntax.grammars import language_of, last_line, parse, text_of
from stepstack.syntax.outline import Declared, declarations

if TYPE_CHECKING:
    from tree_sitter import Node

_KINDS: dict[str, ItemKind] = {
    "function": "function",
    "method": "function",
    "class": "class",
    "impl": "class",
    "module": "class",
    "type": "type",
    "variable": "variable",
}
_IMPORT = re.compile(r"import_(statement|declaration)|use_declaration|preproc_include")
_REQUIRE = re.compile(r"(?:const|let|var) [^=]+= *require\([^()]+\);?")
_EXPORTED = re.compile(
    r"(module\.exports[\w.]*|exports\.\w+|[\w.]+\.prototype\.\w+) *=|(export default)\b"
)
_TEST = re.compile(r"\b(?:describe|it|test)\(\s*([\"'`])(.+?)\1")
_ACCESSOR = re.compile(r"\b(get|set) +[#\w]+ *\(")
_STRING = re.compile(r"template_string|(raw_)?string_literal|text_block|string")
_COMMENT_MARKS = ("//", "/*", "* ", "*/", "**")


def read_tree(path: str, lines: Sequence[str]) -> ParsedCode:
    root = parse(path, "\n".join(lines))
    return ParsedCode(lines, _ItemReader(path, lines, 0).items(root, 0))


def read_tree_snippet(path: str, lines: Sequence[str]) -> ParsedCode:
    """Read a block of code. Methods without their class are parsed inside a dummy one."""
    code = "\n".join("" if line.strip() in ("...", "…") else line for line in lines)
    root, offset = parse(path, code), 0
    if root.has_error and language_of(path) in ("javascript", "typescript", "java", "cpp"):
        wrapped = parse(path, f"class _ {{\n{code}\n}};")
        if not wrapped.has_error and (body := wrapped.children[0].child_by_field_name("body")):
            root, offset = body, 1
    items = _ItemReader(path, lines, offset).items(root, 0)
    if offset:
        items = tuple(replace(item, needs_class=True) for item in items)
    literal = frozenset(row - offset for row in _rows_in_strings(root))
    return ParsedCode(lines, items, literal, root.has_error)


class _ItemReader:
    def __init__(self, path: str, lines: Sequence[str], offset: int) -> None:
        self.language, self.lines, self.offset = language_of(path), lines, offset

    def items(
        self, parent: "Node", earliest: int, inside: str = "", depth: int = 0
    ) -> tuple[CodeItem, ...]:
        items: list[CodeItem] = []
        for declared in declarations(parent, inside, depth):
            items.append(self._item(declared, items[-1].stop if items else earliest, depth))
        for number, (above, below) in enumerate(pairwise(list(items))):
            if below.start < above.stop:
                items[number] = replace(items[number], shares_line=True)
                items[number + 1] = replace(below, shares_line=True)
        return tuple(items)

    def _item(self, declared: Declared, earliest: int, depth: int) -> CodeItem:
        outer, node, body = declared.outer, declared.node, declared.body
        start = min(declared.first - 1 - self.offset, len(self.lines) - 1)
        stop = min(last_line(outer) - self.offset, len(self.lines))
        text = text_of(outer)
        head = (outer.text or b"")[: body.start_byte - outer.start_byte] if body else None
        header = " ".join((text if head is None else head.decode("utf-8", "replace")).split())
        opening = next(
            (n for n in range(start, stop) if not self.lines[n].lstrip().startswith(("@", "#["))),
            start,
        )
        inner = (body or node).start_point[0] + 1 - self.offset
        kind, name = self._identity(declared, text)
        children: tuple[CodeItem, ...] = ()
        if body and (kind == "class" or body.type == "enum_body"):
            children = self.items(body, inner, declared.kind, depth + 1)
        crowded = any(child.start < inner or child.stop == stop for child in children)
        if kind == "class" and (crowded or inner >= stop):
            children = tuple(replace(child, shares_line=True) for child in children)
        return CodeItem(
            kind,
            name,
            self._comment_start(start, earliest),
            start,
            opening,
            inner,
            stop,
            indent_of(self.lines[start]),
            signature=self._signature(node, header) if kind == "function" else header,
            role=self._role(declared, header),
            holds=_held(declared, kind, text, children),
            needs_class=kind == "function" and not depth and self._is_method(header),
            children=children,
        )

    def _comment_start(self, start: int, earliest: int) -> int:
        comment_start = start_of_comments(self.lines, start, earliest, _COMMENT_MARKS)
        while comment_start > earliest and self.lines[comment_start - 1].strip() == "*":
            comment_start = start_of_comments(
                self.lines, comment_start - 1, earliest, _COMMENT_MARKS
            )
        # The end of a comment whose other lines have no mark belongs to nobody.
        return comment_start if self.lines[comment_start].lstrip().startswith("/") else start

    def _identity(self, declared: Declared, text: str) -> tuple[ItemKind, str]:
        if _IMPORT.fullmatch(declared.outer.type) or _REQUIRE.fullmatch(text):
            return "import", "import"
        if declared.name:
            return _KINDS[declared.kind], declared.name
        if declared.outer.type == "access_specifier":
            return "section", text
        if exported := _EXPORTED.match(text):
            return "variable", exported[1] or exported[2]
        test = _TEST.match(text)
        return ("type", test[2]) if test else ("loose", "loose")

    def _is_method(self, header: str) -> bool:
        takes_self = self.language == "rust" and re.search(
            r"\( ?&?(?:'\w+ )?(?:mut )?self\b", header
        )
        return self.language == "java" or bool(takes_self)

    def _signature(self, node: "Node", header: str) -> str:
        """Return the parameters' types where functions can be overloaded, or else the header."""
        if self.language not in ("java", "cpp"):
            return header
        holder: Node | None = node
        while holder and not holder.child_by_field_name("parameters"):
            holder = holder.child_by_field_name("declarator") or next(
                (c for c in holder.named_children if c.type == "function_declarator"), None
            )
        parameters = holder.child_by_field_name("parameters") if holder else None
        types = [
            re.sub(r"(?<=[\s&*])\w+\s*(=.*)?$|\s|\bfinal\b", "", text_of(parameter))
            for parameter in (parameters.named_children if parameters else [])
        ]
        return ",".join(types) + " const" * bool(re.search(r"\) ?const\b", header))

    def _role(self, declared: Declared, header: str) -> str:
        if declared.kind == "impl":
            return "impl " + text_of(declared.node.child_by_field_name("trait"))
        if declared.node.type.endswith("_signature") and declared.kind != "variable":
            return "".join(header.split()) if declared.node.type == "function_signature" else ""
        accessor = _ACCESSOR.search(header) if declared.kind == "method" else None
        return accessor[1] if accessor else ""


def _held(
    declared: Declared, kind: ItemKind, text: str, children: Sequence[CodeItem]
) -> frozenset[str]:
    if not declared.name:
        return frozenset(test[2] for test in _TEST.finditer(text) if kind == "type")
    if children:
        return frozenset(child.name for child in children if child.defines)
    parts = [*declared.node.named_children]
    parts += [c for part in parts if part.type.endswith("_spec_list") for c in part.named_children]
    grouped = (part for part in parts if part.type.endswith(("_spec", "variable_declarator")))
    names = [name for part in grouped for name in part.children_by_field_name("name")]
    names += declared.node.children_by_field_name("declarator") if kind == "variable" else []
    return frozenset(word for name in names for word in re.findall(r"\w+", text_of(name))[:1])


def _rows_in_strings(root: "Node") -> Iterator[int]:
    pending = [root]
    while pending:
        node = pending.pop()
        if _STRING.fullmatch(node.type):
            yield from range(node.start_point[0] + 1, node.end_point[0] + 1)
        else:
            pending += (c for c in node.named_children if c.start_point[0] < c.end_point[0])
