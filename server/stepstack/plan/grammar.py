"""Checks that a whole plan keeps to the allowed part of Python, before any of it runs."""

import ast
import difflib
import re
import textwrap
from collections.abc import Iterable

from stepstack.core.errors import InvalidReply
from stepstack.plan.operations import BINARY, FUNCTIONS, METHODS, UNARY
from stepstack.plan.primitives import PRIMITIVES, READ_ONLY
from stepstack.plan.tree import COMPREHENSIONS, arguments_of, called
from stepstack.syntax.python_ast import parse_python

_DEEPEST = 60
_ALLOWED = (
    *(ast.Expr, ast.Assign, ast.AugAssign, ast.If, ast.For, ast.Pass, ast.Break, ast.Continue),
    *(ast.Constant, ast.Name, ast.List, ast.Tuple, ast.Set, ast.Dict, ast.JoinedStr, ast.Slice),
    *(ast.FormattedValue, ast.BinOp, ast.UnaryOp, ast.BoolOp, ast.Compare, ast.IfExp, ast.Call),
    *(ast.Subscript, ast.keyword, ast.comprehension, ast.Load, ast.Store, ast.And, ast.Or),
    *COMPREHENSIONS,
    *BINARY,
    *UNARY,
)
_NO_CODE = "a plan holds steps, not the project's code. Call a step, as in `add_the_flag()`"
_HINTS: dict[type[ast.AST], str] = {
    ast.FunctionDef: _NO_CODE,
    ast.AsyncFunctionDef: _NO_CODE,
    ast.ClassDef: _NO_CODE,
    ast.Import: "a plan has no imports",
    ast.ImportFrom: "a plan has no imports",
    ast.While: "a plan has no `while`. Use `for attempt in range(3):` with `break`",
    ast.Return: "a plan has no `return`. Use `answer(value)`",
    ast.Try: "a plan has no `try`. A step that fails is planned again",
    ast.Attribute: "a plan has no attributes. Write names and paths as text, in quotes",
    ast.Starred: "a plan has no `*` unpacking",
}
_SYNONYMS = {
    "grep": "search",
    "find": "search",
    "glob": "files",
    "ls": "files",
    "open": "read",
    "cat": "read",
    "remove": "delete",
    "rm": "delete",
    "mv": "move",
    "shell": "run",
    "exec": "run",
    "test": "check",
    "input": "ask",
    "write": "do",
    "edit": "do",
    "create": "do",
    "step": "do",
}


def nearest(name: str, known: Iterable[str]) -> str:
    """Return a "Did you mean" sentence to add to a message, or "" if no name is close."""
    close = difflib.get_close_matches(name.lower(), list(known), 1)
    return f". Did you mean `{close[0]}`?" if close else ""


def plan_error(place: str, problem: object) -> InvalidReply:
    """Return the error for a problem at a place in the plan."""
    ending = "" if str(problem).endswith((".", "?")) else "."
    return InvalidReply(f"In the plan at `{place.strip():.100}`: {problem}{ending}")


def _parse_python(source: str) -> list[ast.stmt]:
    source = textwrap.dedent(source)
    try:
        return parse_python(source).body
    except SyntaxError as error:
        lines = source.split("\n")
        line = lines[min(error.lineno or 1, len(lines)) - 1]
        raise plan_error(line, f"{error.msg}. Write calls, or a numbered list of steps") from None
    except (ValueError, RecursionError, MemoryError):
        raise InvalidReply("The plan holds a null character or is nested too deeply.") from None


def parse_program(source: str) -> list[ast.stmt]:
    statements = _parse_python(_with_regex_escapes(source))
    for statement in statements:
        try:
            _check(statement, 0, in_loop=False)
        except _GrammarError as fault:
            line = source.split("\n")[(fault.line or statement.lineno) - 1]
            raise plan_error(line, fault) from None
    return statements


def _with_regex_escapes(source: str) -> str:
    """Double the backslash of each unknown escape in a string, so Python does not warn."""
    if "\\" not in source:
        return source

    def doubled(string: re.Match[str]) -> str:
        if "r" in (string["prefix"] or "").lower():
            return string[0]
        return re.sub(r"(\\[\n\\'\"abfnrtvxNuU0-7])|\\", lambda at: at[1] or "\\\\", string[0])

    strings = r"""#.*|(?P<prefix>\b[a-zA-Z]{1,2})?("{3}|'{3}|"|')(?:\\[\s\S]|[^\\])*?\2"""
    return re.sub(strings, doubled, source)


class _GrammarError(Exception):
    line = 0


def _check(node: ast.AST, depth: int, *, in_loop: bool) -> None:
    try:
        if depth > _DEEPEST:
            raise _GrammarError("this is nested too deeply")
        _check_node(node, in_loop)
        children = list(ast.iter_child_nodes(node))
        if isinstance(node, ast.Call):
            _check_call(node)
            children[:1] = [node.func.value] if isinstance(node.func, ast.Attribute) else []
        for child in children:
            _check(child, depth + 1, in_loop=in_loop or isinstance(node, ast.For))
    except _GrammarError as fault:
        fault.line = fault.line or getattr(node, "lineno", 0)
        raise


def _check_node(node: ast.AST, in_loop: bool) -> None:
    match node:
        case _ if not isinstance(node, _ALLOWED):
            hint = _HINTS.get(type(node), f"a plan has no {type(node).__name__} syntax")
            raise _GrammarError(hint)
        case ast.Constant(value=bytes() | complex()):
            raise _GrammarError("a plan has only text, numbers, lists and dicts")
        case ast.Constant(value=value) if value is ...:
            raise _GrammarError("`...` is not a step. Write every step out")
        case ast.Break() | ast.Continue() if not in_loop:
            raise _GrammarError("there is no loop to leave")
        case ast.For(orelse=[_, *_]):
            raise _GrammarError("a `for` in a plan has no `else`")
        case ast.keyword(arg=None):
            raise _GrammarError("a plan has no `**` unpacking")
        case ast.Dict() if None in node.keys:
            raise _GrammarError("a plan has no `**` unpacking")
        case ast.Expr(value=ast.Name(id=name)):
            raise _GrammarError(f"this does nothing. To make it a step, write `{name}()`")
        case _ if isinstance(node, COMPREHENSIONS):
            if any(called(part) and called(part) not in READ_ONLY for part in ast.walk(node)):
                raise _GrammarError("a step cannot be inside a comprehension. Use a `for` loop")


def _check_call(call: ast.Call) -> None:
    match call.func:
        case ast.Attribute(attr=method):
            methods = frozenset[str]().union(*METHODS.values())
            if method not in methods:
                raise _GrammarError(f"a plan has no method `{method}`{nearest(method, methods)}")
        case ast.Name(id=name) if name in PRIMITIVES:
            primitive = PRIMITIVES[name]
            try:
                for parameter, value in primitive.bind(*arguments_of(call)).items():
                    if not isinstance(value, ast.AST):
                        primitive.checked_argument(parameter, value)
            except InvalidReply as problem:
                raise _GrammarError(problem) from None
        case ast.Name(id=name):
            if not called(call) and name not in FUNCTIONS:
                raise _GrammarError(_unknown(name))
        case _:
            raise _GrammarError("only a name can be called")


def _unknown(name: str) -> str:
    guess = nearest(_SYNONYMS.get(name.lower(), name), [*PRIMITIVES, *FUNCTIONS]) or "."
    return (
        f"`{name}` is not a primitive{guess} The primitives are {', '.join(PRIMITIVES)}. "
        "A step of your own needs a name of several words, such as `add_the_flag()`"
    )
