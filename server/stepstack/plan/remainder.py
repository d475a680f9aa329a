"""Writes what is left of a running plan as a plan of its own."""

import ast
import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from stepstack.plan.plan_values import literal
from stepstack.plan.tree import Statement, nodes, variables_read, variables_written
from stepstack.syntax.python_ast import parse_python


@dataclass
class Frame:
    """A block that is being run."""

    statements: Sequence[Statement]
    at: int = 0
    loop: ast.For | None = None
    members: Sequence[Any] = ()
    turn: int = 0


def remainder(
    frames: Sequence[Frame], variables: Mapping[str, Any], finished_calls: Mapping[ast.AST, Any]
) -> list[Statement]:
    rest: list[Statement] = []
    for frame in reversed(frames):
        following = list(frame.statements[frame.at :])
        if frame is not frames[0]:
            following = [_copied(statement, finished_calls) for statement in following]
        elif finished_calls and following:
            following[0] = _copied(following[0], finished_calls)
        rest += following
        finished_calls = {}
        if frame.loop:
            rest = _rest_of_loop(frame.loop, frame, rest, variables)
    if not variables:
        return rest
    return [*_bindings(list(variables_read(rest)), variables), *rest]


def _copied(statement: Statement, finished_calls: Mapping[ast.AST, Any]) -> Statement:
    # deepcopy takes whatever its memo holds for a node in place of a copy.
    return copy.deepcopy(
        statement, {id(node): literal(value) for node, value in finished_calls.items()}
    )


def _bindings(names: Sequence[str], variables: Mapping[str, Any]) -> list[ast.stmt]:
    lines = (f"{name} = {variables[name]!r}" for name in names if name in variables)
    return parse_python("\n".join(lines)).body


def _rest_of_loop(
    loop: ast.For, frame: Frame, this_turn: list[Statement], variables: Mapping[str, Any]
) -> list[Statement]:
    later = copy.deepcopy(loop)
    if not any(isinstance(node, ast.Break | ast.Continue) for node in nodes(this_turn)):
        members = frame.members[frame.turn + 1 :]
        later.iter = literal(members)
        return [*this_turn, later] if members else this_turn
    # `break` and `continue` need their loop, so the unfinished turn stays inside it.
    taken = {*variables, *variables_written(nodes(this_turn))}
    flag = next(name for n in range(len(taken) + 1) if (name := f"resuming_{n + 1}") not in taken)
    restored = _bindings(variables_written(ast.walk(loop.target)), variables)
    unfinished = [each for each in this_turn if isinstance(each, ast.stmt)]
    first = [*_bindings([flag], {flag: False}), *restored, *unfinished]
    later.iter = literal(frame.members[frame.turn :])
    later.body = [ast.If(ast.Name(flag, ast.Load()), first, later.body)]
    return [*_bindings([flag], {flag: True}), later]
