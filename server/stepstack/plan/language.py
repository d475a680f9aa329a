"""Parses and checks a plan, without running it."""

import ast
import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from stepstack.core.errors import InvalidReply
from stepstack.plan import markdown
from stepstack.plan.grammar import parse_program
from stepstack.plan.plan_values import Value
from stepstack.plan.primitives import PRIMITIVES, READ_ONLY
from stepstack.plan.titles import placeholder_title
from stepstack.plan.tree import (
    ListStep,
    Statement,
    arguments_of,
    called,
    constant,
    nodes,
    outer_call,
)

__all__ = ["LANGUAGE_VERSION", "MAX_STEPS", "Plan", "Value", "parse_plan"]

LANGUAGE_VERSION = 1
MAX_STEPS = 10_000
MAX_SOURCE = 5_000_000

_VERSION = re.compile(r"^<!--\s*stepstack plan (\d{1,9})", re.IGNORECASE | re.MULTILINE)
_CALL = re.compile(r"\w\(")
_CODE_START = re.compile(r"(?:[ \t]*(?:#.*)?\n)*+[ \t]*(?:[\w.]+\(|\w+ = |(?:for|if) .*:[ \t]*\n)")


class Plan:
    def __init__(self, statements: Sequence[Statement]) -> None:
        self.statements = tuple(statements)

    @cached_property
    def source(self) -> str:
        """The plan as text, from which `parse_plan` gives the same plan again."""
        code = [each for each in self.statements if isinstance(each, ast.stmt)]
        if len(code) == len(self.statements):
            return "\n".join(map(ast.unparse, code))
        return markdown.write(self.statements)

    @cached_property
    def size(self) -> int:
        """The number of steps, nested ones too. A loop of unknown length counts once."""
        return min(_count(self.statements, {}), MAX_STEPS)

    @cached_property
    def keys(self) -> dict[ast.AST | ListStep, int]:
        """A number for each place that calls the engine."""
        sites = (
            node for node in nodes(self.statements) if isinstance(node, ListStep) or called(node)
        )
        return {site: key for key, site in enumerate(sites)}

    def preview(self) -> list[tuple[int, str]]:
        """Return the steps that are sure to be reached, with the keys of their calls."""
        steps = []
        for statement in self.statements:
            if isinstance(statement, ListStep):
                steps.append((self.keys[statement], statement.text))
            elif any(called(node) == "answer" for node in ast.walk(statement)):
                break
            elif (call := outer_call(statement)) and _is_step(call):
                steps.append((self.keys[call], _expected_title(call)))
        return steps


def parse_plan(source: str) -> Plan:
    """Parse plan code, a list of steps, or a Markdown document that holds either."""
    if len(source) > MAX_SOURCE:
        raise InvalidReply(f"The plan is over {MAX_SOURCE:,} characters. Split it.")
    source = markdown.normalised(source)
    if (version := _VERSION.search(source)) and int(version[1]) > LANGUAGE_VERSION:
        raise InvalidReply(
            f"The plan is in version {version[1]} of the language, and this Stepstack knows "
            f"version {LANGUAGE_VERSION}. Upgrade Stepstack."
        )
    outline = markdown.Outline("" if _is_program(source) else source)
    outline.require_all_read()
    entries = outline.entries
    if entries and all(entry.finished for entry in entries):
        raise InvalidReply("Every step of the plan is ticked. Untick a step, or add one.")
    if entries or not _CALL.search(source):
        plan = Plan(list(markdown.statements_of(entries)))
    else:
        plan = Plan(parse_program(source))
    if not plan.keys:
        raise InvalidReply(
            "The plan has no steps. Start each step's line with `1.` or `-`, or write calls "
            'such as `do("Add the flag")`.'
        )
    if len(plan.keys) > MAX_STEPS:
        raise InvalidReply(f"The plan has more than {MAX_STEPS:,} steps. Split it.")
    return plan


def _is_program(source: str) -> bool:
    """Tell whether the text is code. As Markdown, its comments and strings could read as steps."""
    has_fence = re.search(r"^(```|~~~)plan", source, re.IGNORECASE | re.MULTILINE)
    return bool(_CODE_START.match(source)) and not has_fence


def _is_step(call: ast.Call) -> bool:
    return called(call) == "do" or called(call) not in PRIMITIVES


def _expected_title(call: ast.Call) -> str:
    name = called(call)
    if name not in PRIMITIVES:
        return placeholder_title(name, *arguments_of(call))
    return str(_sketch(PRIMITIVES[name].bind(*arguments_of(call))["text"]))


def _sketch(value: object) -> object:
    if isinstance(value, ast.JoinedStr):
        return "".join(str(_sketch(constant(part))) for part in value.values)
    return "…" if isinstance(value, ast.AST) else value


def _count(statements: Iterable[Statement], lengths: dict[str, int]) -> int:
    total = 0
    for statement in statements:
        match statement:
            case ListStep():
                total += 1 + _count(statement.substeps, {})
            case ast.For():
                total += _length(statement.iter, lengths) * _count(statement.body, lengths)
            case ast.If():
                total += _calls(statement.test) + _count(statement.body + statement.orelse, lengths)
            case ast.Assign(targets=[ast.Name(id=name)]):
                lengths[name] = _length(statement.value, lengths)
                total += _calls(statement)
            case _:
                total += _calls(statement)
    return total


def _calls(node: ast.AST) -> int:
    return sum(called(part) not in ("", *READ_ONLY) for part in ast.walk(node))


def _length(node: ast.expr, lengths: dict[str, int]) -> int:
    match node:
        case ast.List(elts=members) | ast.Tuple(elts=members):
            return len(members) or 1
        case ast.Name(id=name):
            return lengths.get(name, 1)
        case ast.Call(func=ast.Name(id="enumerate" | "sorted" | "reversed"), args=[inner, *_]):
            return _length(inner, lengths)
        case ast.Call(func=ast.Name(id="range")):
            match arguments_of(node)[0]:
                case [int(stop)]:
                    return max(stop, 1)
                case [int(start), int(stop)]:
                    return max(stop - start, 1)
    return 1
