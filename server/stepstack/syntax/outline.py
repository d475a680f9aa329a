"""Lists the definitions in a source file."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from stepstack.syntax.grammars import language_of, last_line, parse, text_of
from stepstack.syntax.statements import Statement, statements

if TYPE_CHECKING:
    from tree_sitter import Node

__all__ = [
    "Declared",
    "Definition",
    "declarations",
    "definitions",
    "docstring_end",
    "is_stub",
    "language_of",
    "walk",
]

_NODES = {
    "function": "function_declaration generator_function_declaration function_signature "
    "function_item function_signature_item function_definition macro_definition "
    "preproc_function_def",
    "method": "method_definition method_declaration method_signature abstract_method_signature "
    "constructor_declaration compact_constructor_declaration",
    "class": "class_declaration abstract_class_declaration interface_declaration "
    "record_declaration trait_item class_specifier struct_specifier annotation_type_declaration",
    "impl": "impl_item",
    "module": "mod_item namespace_definition internal_module",
    "type": "type_alias_declaration enum_declaration type_declaration struct_item enum_item "
    "union_item type_item type_definition enum_specifier union_specifier",
    "variable": "lexical_declaration variable_declaration const_declaration var_declaration "
    "const_item static_item preproc_def declaration field_declaration field_definition "
    "public_field_definition property_signature constant_declaration",
}
_KINDS = {node: kind for kind, nodes in _NODES.items() for node in nodes.split()}
_WRAPPERS = re.compile(r"export_statement|(template|ambient)_declaration|expression_statement")
_GROUPS = re.compile(
    r"preproc_(if|el)\w*|linkage_specification|declaration_list|enum_body_declarations|ERROR"
)
_STUB = re.compile(r"(pass|\.\.\.|return( None)?|raise NotImplementedError\b.*)\s*(#.*)?")
_DOCSTRING = re.compile(r"""\s*[rRuU]?("{3}|'{3}).*?\1""", re.DOTALL)
_DEEPEST = 50


@dataclass(frozen=True)
class Definition:
    name: str
    qualified: str
    """With the names around it: `Cart.add`."""
    kind: str
    """function, method, class, type, impl, module or variable."""
    first: int
    """Counted from 1, with decorators and attributes."""
    last: int
    header: int
    """The last line of the signature."""
    children: tuple["Definition", ...] = ()


class Declared(NamedTuple):
    name: str
    """Empty for a statement that defines nothing."""
    kind: str
    first: int
    outer: "Node"
    """With `export` or `template`."""
    node: "Node"
    body: "Node | None"


def definitions(path: str, text: str) -> list[Definition]:
    """Return the top-level definitions in order. Members are their `children`."""
    language = language_of(path)
    if language == "python":
        return list(_python(statements(text), "", ""))
    return list(_members(parse(path, text), "", "", 0)) if language else []


def walk(found: Iterable[Definition]) -> Iterator[Definition]:
    for definition in found:
        yield definition
        yield from walk(definition.children)


def _python(body: list[Statement], prefix: str, inside: str) -> Iterator[Definition]:
    for statement in body:
        keyword = statement.keyword
        if keyword or (not inside and statement.name.isidentifier()):
            name = statement.name
            function = "method" if inside == "class" else "function"
            kind = {"def": function, "class": "class", "": "variable"}[keyword]
            children = tuple(_python(statement.children, f"{prefix}{name}.", kind))
            place = statement.first, statement.last, statement.header
            yield Definition(name, prefix + name, kind, *place, children)
        elif statement.children:
            yield from _python(statement.children, prefix, inside or "block")


def declarations(parent: "Node", inside: str = "", depth: int = 0) -> Iterator[Declared]:
    """Yield each statement under a tree-sitter node. `inside` is the kind of their parent."""
    if depth > _DEEPEST:
        return
    attributes = 0
    for outer in parent.named_children:
        first = attributes or outer.start_point[0] + 1
        if outer.type in ("attribute_item", "decorator"):
            attributes = first
            continue
        if outer.type.endswith("comment"):
            continue
        attributes = 0
        if _GROUPS.fullmatch(outer.type):
            yield from declarations(outer, inside, depth + 1)
            continue
        node = _unwrapped(outer)
        kind = _kind(node, inside)
        body = (_value(node) or node).child_by_field_name("body")
        yield Declared(_name(node) if kind else "", kind, first, outer, node, body)


def _members(parent: "Node", prefix: str, inside: str, depth: int) -> Iterator[Definition]:
    for dotted, kind, first, outer, node, body in declarations(parent, inside, depth):
        owner, _, name = dotted.rpartition(".")
        if not name:
            continue
        children: tuple[Definition, ...] = ()
        if body and (kind in ("class", "impl", "module") or body.type == "enum_body"):
            children = tuple(_members(body, f"{prefix}{dotted}.", kind, depth + 1))
        header = (body or node).start_point[0] + 1
        kind = "method" if owner and kind == "function" else kind
        yield Definition(name, prefix + dotted, kind, first, last_line(outer), header, children)


def _unwrapped(node: "Node") -> "Node":
    while _WRAPPERS.fullmatch(node.type):
        inner = [c for c in node.named_children if c.type in _KINDS or _WRAPPERS.fullmatch(c.type)]
        if not inner:
            break
        node = inner[-1]
    return node


def _value(node: "Node") -> "Node | None":
    """Return what a JavaScript variable is set to."""
    for child in node.named_children[:1]:
        if child.type == "variable_declarator":
            return child.child_by_field_name("value")
    return node.child_by_field_name("value")


def _kind(node: "Node", inside: str) -> str:
    kind = _KINDS.get(node.type, "")
    if node.type.endswith("_specifier") and not node.child_by_field_name("body"):
        return ""
    value = _value(node) if kind == "variable" else None
    if value and value.type in ("arrow_function", "function_expression", "generator_function"):
        kind = "function"
    return "method" if kind == "function" and inside in ("class", "impl") else kind


def _name(node: "Node") -> str:
    """Return the defined name, dotted for a method outside its type, as in Go and C++."""
    if node.type == "impl_item":
        return re.sub(r"<.*|.*::", "", text_of(node.child_by_field_name("type")))
    receiver = re.findall(r"(\w+)(?:\[.*\])?\s*\)", text_of(node.child_by_field_name("receiver")))
    while True:
        inner = next(
            filter(None, map(node.child_by_field_name, ("name", "declarator", "property"))), None
        ) or next((c for c in node.named_children if _holds_name(node, c)), None)
        if inner is None:
            return ""
        node = inner
        if node.type.endswith(("identifier", "_name", "_specifier", "primitive_type")):
            name = re.sub(r"<[^<>]*>(?=::)", "", text_of(node))
            return ".".join([*receiver, *name.split("::")])


def _holds_name(parent: "Node", child: "Node") -> bool:
    return child.type.endswith(("_declarator", "_spec", "_spec_list", "type_alias")) or (
        parent.type.endswith("_declarator") and child.type.endswith("identifier")
    )


def docstring_end(function: Definition, lines: Sequence[str]) -> int:
    """Return the last line of a Python function's docstring, or else of its signature."""
    docstring = _DOCSTRING.match(_joined(lines[function.header : function.last]))
    return function.header + (docstring[0].count("\n") + 1 if docstring else 0)


def is_stub(function: Definition, lines: Sequence[str]) -> bool:
    """Check whether a Python function has no body yet, apart from its docstring and comments."""
    code = _joined(lines[docstring_end(function, lines) : function.last])
    return bool(_STUB.fullmatch(re.sub(r"(?m)^\s*#.*", "", code).strip()))


def _joined(lines: Sequence[str]) -> str:
    return "\n".join(line.rstrip() for line in lines)
