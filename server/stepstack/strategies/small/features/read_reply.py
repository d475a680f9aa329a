"""Turns a reply into a new test, or into an edit of the program."""

import ast
import builtins
import re
import sys
import textwrap
from collections.abc import Iterable

from stepstack.context.source import open_source
from stepstack.core.changes import Contents
from stepstack.core.errors import InvalidReply
from stepstack.edits.apply.apply_reply import Scope, apply_reply
from stepstack.edits.apply.edit_buffer import EditBuffer
from stepstack.edits.parse.reply import parse_reply
from stepstack.strategies.small.features.openings import corrected_statement, without_old_parts
from stepstack.strategies.small.features.routes import existing_routes, misses_a_route, named_routes
from stepstack.strategies.small.features.specification import Specification
from stepstack.strategies.small.focused_fix.replace_clause import code_blocks, replace_clause
from stepstack.syntax.python_ast import parse_python
from stepstack.syntax.statements import Statement, statements
from stepstack.workspace.snapshot import Snapshot

FIXTURES = {"service": "client", "command": "run", "library": ""}
MOST_TEST_LINES = 25
_HEAD = re.compile(r'""$|from __future__ ')
_COMMON_IMPORTS = {
    "collections": "Counter OrderedDict defaultdict deque namedtuple",
    "dataclasses": "dataclass field",
    "datetime": "timedelta timezone",
    "decimal": "Decimal",
    "http": "HTTPStatus",
    "http.server": "BaseHTTPRequestHandler HTTPServer ThreadingHTTPServer",
    "pathlib": "Path",
    "typing": "Any Dict List Optional Set Tuple Union",
    "urllib.parse": "parse_qs quote unquote urlparse urlsplit",
}
_HOMES = {name: module for module, names in _COMMON_IMPORTS.items() for name in names.split()}


def test_opening(specification: Specification, number: int) -> str:
    """Return the first lines of a requirement's test."""
    words = specification.requirements[number - 1].replace("\\", "\\\\").replace('"""', "'''")
    padded = f"{words} " if words.endswith('"') else words
    head = f"def {specification.test_name(number)}({FIXTURES[specification.kind]}):"
    return f'{head}\n    """{padded}"""\n'


def with_test(tree: Snapshot, specification: Specification, number: int, reply: str) -> Contents:
    """Return the test file with the reply's test, under our own name for it."""
    code = next((block for block in code_blocks(reply) if "def test" in block), "")
    function = next((each for each in statements(code) if each.name.startswith("test")), None)
    body = _short_body(code, function) if function else ""
    if not re.search(r"\bassert\b|\braises\(", body):
        raise InvalidReply("The reply holds no test with an assertion.")
    test = test_opening(specification, number) + textwrap.indent(body, "    ")
    path = specification.test_path
    old = tree.text(path) if path in tree.paths else ""
    library = specification.module if specification.kind == "library" else ""
    imports = _imports_for(f"{old}\n{test}", library)
    return _merged(tree, path, "\n".join([*imports, "", "", test]).lstrip())


def require_known_routes(
    tree: Snapshot, specification: Specification, requirement: str, reply: str
) -> None:
    """Refuse a test that needs a route which is not there yet, since no edit could satisfy it."""
    existing = existing_routes(tree, specification.path)
    routes, test = [*existing, *named_routes(requirement)], "".join(code_blocks(reply)[:1])
    if existing and misses_a_route(test, routes) and not re.search(r"\b40[45]\b", test):
        raise InvalidReply("The test asks for a route that the service does not have.")


def with_edit(tree: Snapshot, specification: Specification, reply: str) -> Contents:
    """Return the program with the reply's code, and with the imports that it forgot."""
    path = specification.path
    program = open_source(tree, path)
    if program and (statement := corrected_statement(reply, program)):
        contents = replace_clause(tree, statement, reply)
    else:
        blocks = code_blocks(without_old_parts(reply, program) if program else reply)
        code = max((each for each in blocks if "def test_" not in each), key=len, default="")
        if not code.strip():
            raise InvalidReply("The reply holds no code.")
        contents = _merged(tree, path, code)
    buffer = EditBuffer(path, contents[path])
    code_starts = (each.first for each in statements(buffer.text) if not _HEAD.match(each.code))
    top = next(code_starts, 1) - 1
    buffer.replace(top, top, _imports_for(buffer.text))
    return {path: buffer.encode()}


def _short_body(code: str, function: Statement) -> str:
    """Return the test's statements without its docstring, and without the tail of a long one."""
    inner = [each for each in function.children if each.code.strip() != '""']
    kept = [each for each in inner if each.last - inner[0].first < MOST_TEST_LINES]
    lines = code.split("\n")[kept[0].first - 1 : kept[-1].last] if kept else []
    return textwrap.dedent("\n".join(lines))


def _merged(tree: Snapshot, path: str, code: str) -> Contents:
    reply = parse_reply(f"{path}\n````python\n{code.rstrip()}\n````\n")
    if contents := apply_reply(reply, tree, Scope([path])).contents:
        return contents
    raise InvalidReply("The reply changes nothing.")


def _imports_for(code: str, library: str = "") -> list[str]:
    """Return the imports for the undefined names whose home is plain."""
    try:
        nodes = list(ast.walk(parse_python(code)))
    except (SyntaxError, ValueError, RecursionError):
        return []
    owners = {ast.unparse(each.value) for each in nodes if isinstance(each, ast.Attribute)}
    lines = []
    for name in sorted(_undefined(nodes)):
        if name in owners and name in (*sys.stdlib_module_names, "pytest", library):
            lines.append(f"import {name}")
        elif name in _HOMES or (library and name not in owners):
            lines.append(f"from {_HOMES.get(name, library)} import {name}")
    return lines


def _undefined(nodes: Iterable[ast.AST]) -> set[str]:
    used, defined = set(), set(dir(builtins))
    for node in nodes:
        match node:
            case ast.Name(name, ast.Load()):
                used.add(name)
            case ast.alias(name, alias):
                defined.add(alias or name.partition(".")[0])
            case ast.Name(name) | ast.arg(name):
                defined.add(name)
            case _:
                defined.add(getattr(node, "name", ""))
    return used - defined
