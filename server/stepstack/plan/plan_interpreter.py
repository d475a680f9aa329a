"""Runs a plan from its syntax tree, one call at a time. It does no I/O and never uses `exec`."""

import ast
from collections.abc import Generator, Mapping
from dataclasses import dataclass
from typing import Any

from stepstack.core.errors import InvalidReply
from stepstack.plan.evaluation import Evaluator, Pausing, PendingCall
from stepstack.plan.grammar import nearest, plan_error
from stepstack.plan.language import MAX_STEPS, Plan
from stepstack.plan.plan_values import Value, plain
from stepstack.plan.primitives import PRIMITIVES
from stepstack.plan.remainder import Frame, remainder
from stepstack.plan.titles import paths_among, placeholder_title, primitive_title
from stepstack.plan.tree import ListStep, called, nodes, variables_read, variables_written

_PROGRAM_ERRORS = (
    InvalidReply,
    ArithmeticError,
    LookupError,
    TypeError,
    ValueError,
    RecursionError,
)


@dataclass(frozen=True)
class Call:
    """A step or a primitive that the plan asks the engine to carry out."""

    name: str
    """A primitive. List items and placeholders are `do`."""
    arguments: dict[str, Value]
    """For a step in words, the values that it was given."""
    key: int
    """Its place in the plan, as in `Plan.preview`. The turns of a loop share it."""
    text: str
    files: tuple[str, ...] = ()
    substeps: Plan | None = None


class Execution:
    """Runs a plan. The same answers give the same calls, so a run resumes by replaying them."""

    def __init__(self, plan: Plan, arguments: Mapping[str, Value] | None = None) -> None:
        self._plan = plan
        self._evaluator = Evaluator(plain(dict(arguments or {})))
        self._frames = [Frame(plan.statements)]
        self._calls = self._run()
        self._count = 0

    def next(self, result: Value = None) -> Call | None:
        """Return the next call, or None at the end. `result` answers the previous call."""
        try:
            call = self._calls.send(plain(result) if self._count else None)
        except StopIteration:
            return None
        self._count += 1
        if self._count > MAX_STEPS:
            raise InvalidReply(f"The plan made more than {MAX_STEPS:,} calls. Split it.")
        return call

    def remaining(self) -> Plan:
        """Return the plan from the unanswered call on, with variables bound and loops cut."""
        evaluator = self._evaluator
        return Plan(remainder(self._frames, evaluator.outer_variables, evaluator.finished_calls))

    def _run(self) -> Generator[Call, Any, None]:
        self._check_names()
        while self._frames:
            frame = self._frames[-1]
            if frame.at == len(frame.statements):
                self._end_block(frame)
                continue
            statement = frame.statements[frame.at]
            if isinstance(statement, ListStep):
                substeps = Plan(statement.substeps) if statement.substeps else None
                key = self._plan.keys[statement]
                yield Call("do", {}, key, statement.text, statement.files, substeps)
                frame.at += 1
                continue
            try:
                yield from self._calls_of(self._execute(statement, frame))
            except _PROGRAM_ERRORS as error:
                raise _explained(statement, error) from None
            self._evaluator.finished_calls.clear()

    def _check_names(self) -> None:
        """Refuse a misspelt variable before any step is paid for."""
        statements = self._plan.statements
        known = {*self._evaluator.variables, *variables_written(nodes(statements))}
        for name in variables_read(statements):
            if name not in known:
                hint = nearest(name, sorted(known)) or ". Write names and paths in quotes"
                raise plan_error(name, f"no variable has this name{hint}")

    def _calls_of(self, work: Pausing[None]) -> Generator[Call, Any, None]:
        result = None
        while True:
            try:
                pending = work.send(result)
            except StopIteration:
                return
            result = yield self._call(pending)
            if called(pending.node) == "answer":
                self._frames.clear()
                return

    def _execute(self, statement: ast.stmt, frame: Frame) -> Pausing[None]:
        evaluator = self._evaluator
        evaluator.charge()
        match statement:
            case ast.Expr():
                yield from evaluator.evaluate(statement.value)
            case ast.Assign():
                value = yield from evaluator.evaluate(statement.value)
                for target in statement.targets:
                    yield from evaluator.assign(target, value)
            case ast.AugAssign():
                old = yield from evaluator.evaluate(statement.target)
                value = yield from evaluator.evaluate(statement.value)
                if isinstance(old, list) and isinstance(statement.op, ast.Add):
                    evaluator.call_method(old, "extend", [value], {})
                else:
                    value = evaluator.operate(statement.op, old, value)
                    yield from evaluator.assign(statement.target, value)
            case ast.If():
                holds = yield from evaluator.evaluate(statement.test)
                self._frames.append(Frame(statement.body if holds else statement.orelse))
            case ast.For():
                members = list((yield from evaluator.evaluate(statement.iter)))
                body = statement.body
                self._frames.append(Frame(body, len(body), statement, members, turn=-1))
            case ast.Break() | ast.Continue():
                self._leave_turn(for_good=isinstance(statement, ast.Break))
                return
        frame.at += 1

    def _leave_turn(self, *, for_good: bool) -> None:
        while not self._frames[-1].loop:
            self._frames.pop()
        self._frames[-1].at = len(self._frames[-1].statements)
        if for_good:
            self._frames.pop()

    def _end_block(self, frame: Frame) -> None:
        frame.turn += 1
        if frame.loop is None or frame.turn == len(frame.members):
            self._frames.pop()
            return
        frame.at = 0
        try:
            if next(self._evaluator.assign(frame.loop.target, frame.members[frame.turn]), None):
                raise InvalidReply("a loop's variable must be a name")
        except _PROGRAM_ERRORS as error:
            raise _explained(frame.loop, error) from None

    def _call(self, pending: PendingCall) -> Call:
        name, key = called(pending.node), self._plan.keys[pending.node]
        arguments, keywords = plain([pending.arguments, pending.keywords], text_keys=True)
        if name not in PRIMITIVES:
            named = {}
            for position, (node, value) in enumerate(
                zip(pending.node.args, arguments, strict=True)
            ):
                has_name = isinstance(node, ast.Name) and node.id not in keywords
                named[ast.unparse(node) if has_name else f"argument_{position + 1}"] = value
            named |= keywords
            words = placeholder_title(name, arguments, keywords)
            return Call("do", named, key, words, paths_among(named.values()))
        bound = PRIMITIVES[name].checked(PRIMITIVES[name].bind(arguments, keywords))
        if name == "do":
            return Call("do", {}, key, bound["text"], tuple(bound["files"]))
        return Call(name, bound, key, primitive_title(name, bound))


def _explained(statement: ast.stmt, error: Exception) -> InvalidReply:
    problem = f"there is no key {error}" if isinstance(error, KeyError) else error
    return plan_error(ast.unparse(statement).partition("\n")[0], problem)
