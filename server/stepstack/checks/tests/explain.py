"""Turns a Python failure that the probe recorded into the few lines that a fix needs."""

import ast
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from stepstack.checks.command_output import clipped, first_lines
from stepstack.checks.tests.suite_run import file_of
from stepstack.core.findings import Finding, Span
from stepstack.syntax.python_ast import parse_python
from stepstack.syntax.test_files import is_test_file

Failure = Mapping[str, Any]
Frame = Mapping[str, Any]

RUNAWAY = "Runaway"
_RUNAWAY_WORDS = {
    "time": "It never finished, and was stopped here. Look for a loop or a wait that cannot end.",
    "memory": "It kept taking memory, and was stopped here. Look for a loop that cannot end.",
}
_SHOWN_FRAMES = 4
_EXPECTED_NAME = re.compile(r"expect|want", re.IGNORECASE)


def explain(test: str, failure: Failure, clean: Callable[[str], str]) -> Finding:
    # Before anything is clipped: half of the copy's path would no longer be recognised.
    failure = {**failure, "message": clean(failure["message"])}
    failure["causes"] = [clean(cause) for cause in failure.get("causes", ())]
    frames: Sequence[Frame] = failure["frames"]
    summary, outcome = _outcome(failure, frames[-1]["source"] if frames else "")
    shown = frames if len(frames) <= _SHOWN_FRAMES else [frames[0], *frames[1 - _SHOWN_FRAMES :]]
    lines = []
    for frame in shown:
        function = frame.get("function", "<module>")
        where = "" if function == "<module>" else f" in {function}"
        lines += [f"{frame['path']}:{frame['line']}{where}", "  " + _one_line(frame["source"])]
        if frame is shown[0] or frame is shown[-1]:
            lines += _values(frame, failure.get("compared", ()))
    # The test's own line is where people look; the deepest frame is the likeliest cause.
    place = next((frame for frame in frames if frame["path"] == file_of(test)), None)
    place = place or (frames[-1] if frames else {"path": file_of(test), "line": 0})
    deepest_first = frames[::-1]
    likeliest = sorted(deepest_first, key=lambda frame: is_test_file(frame["path"]))
    name = test.partition("::")[2]
    return Finding(
        place["path"],
        place["line"],
        "timeout" if failure["type"] == RUNAWAY else "test-failed",
        clipped(clean(f"{name}: {summary}" if name else summary), 240),
        source="pytest",
        detail=clean("\n".join([*lines, *outcome])),
        test=test,
        frames=tuple(Span(frame["path"], frame["line"], frame["line"]) for frame in likeliest),
    )


def _outcome(failure: Failure, source: str) -> tuple[str, list[str]]:
    """Return one line for people, and the lines for the model."""
    kind, message = failure["type"], failure["message"]
    if kind == RUNAWAY:
        return "did not finish", [_RUNAWAY_WORDS[message]]
    lines = first_lines(message.split("\n"), 40)
    if kind == "AssertionError":
        if sides := _sides(failure, source):
            own_words = [] if message.startswith("assert ") else lines[:1]
            extra = own_words if source.startswith("assert ") else []
            actual, expected = sides
            return f"got {actual}, expected {expected}", [
                *extra,
                f"actual: {actual}",
                f"expected: {expected}",
            ]
        lines = [line for line in lines if not re.search(r"= <(function|class|bound|module)", line)]
        if lines and lines[0].startswith("assert "):
            return lines[0], [f"failed as: {lines[0]}", *lines[1:3]]
    if kind == "Failed" and message.startswith("DID NOT RAISE"):
        wanted = re.sub(r"<class '(?:[\w.]+\.)?(\w+)'>", r"\1", message[len("DID NOT RAISE ") :])
        return f"did not raise {wanted}", ["actual: no exception", f"expected: {wanted} is raised"]
    head = ": ".join(filter(None, [kind, *lines[:1]]))
    causes = [f"after {cause}" for cause in first_lines(failure.get("causes", ()), 1)]
    return head, [head, *lines[1:5], *causes]


def _sides(failure: Failure, source: str) -> tuple[str, str] | None:
    """Return the actual and the expected value, if the statement is one test of equality."""
    operator, left, right = failure.get("compared") or ("", "", "")
    if operator not in ("==", "is"):
        return None
    if source.startswith(">>>"):
        return left, right
    try:
        statement = parse_python(source).body[0]
    except (SyntaxError, ValueError, IndexError):
        return left, right
    match statement:
        case ast.Assert(test=ast.Compare(left=first, comparators=[second])):
            pass
        case ast.Expr(value=ast.Call(args=[first, second, *_])):
            pass
        case _:
            return None
    return (right, left) if _expectedness(first) > _expectedness(second) else (left, right)


def _expectedness(node: ast.expr) -> int:
    if not any(isinstance(inner, ast.Name) for inner in ast.walk(node)):
        return 2
    return int(not isinstance(node, ast.Call) and bool(_EXPECTED_NAME.search(ast.unparse(node))))


def _values(frame: Frame, told: Sequence[str]) -> list[str]:
    operands = re.findall(r"(?:assert|==|\bis) ([\w.]+)(?= ==| is |$|,)", frame["source"])
    pairs = [
        f"{name} = {clipped(value, 100)}"
        for name, value in frame.get("values", {}).items()
        if not (told and name in operands)
    ]
    return ["  with " + ", ".join(pairs[:4])] if pairs else []


def _one_line(source: str) -> str:
    return clipped(re.sub(r" {3,}", " ", source), 240)
