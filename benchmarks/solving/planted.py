"""Repository tasks: a real release with one planted bug or one emptied function."""

import ast
import itertools
import json
import random
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.sdists import cache_folder, fetch_sdist
from benchmarks.solving.tasks import Task, passes, run_tests

RELEASES = {
    "inflection==0.5.1": "inflection/*.py",
    "toolz==1.0.0": "toolz/*toolz.py",
    "parse==1.20.2": "parse.py",
    "sqlparse==0.5.3": "sqlparse/**/*.py",
    "schema==0.7.7": "schema.py",
}
REPORTED = 30
SWAPS = {
    ast.Add: "-",
    ast.Sub: "+",
    ast.Mult: "+",
    ast.Lt: ">=",
    ast.LtE: "<",
    ast.Gt: "<=",
    ast.GtE: ">",
    ast.Eq: "!=",
    ast.NotEq: "==",
    ast.Is: "is not",
    ast.IsNot: "is",
    ast.In: "not in",
    ast.NotIn: "in",
    ast.And: "or",
    ast.Or: "and",
}
REQUEST = "Some tests fail. Fix the code so that the tests pass."


def tasks(*, tuning: bool) -> Iterator[Task]:
    """Task N depends on N alone. The reported ones are 0 to 29; tuning starts at 1000."""
    for number in itertools.count(1000) if tuning else range(REPORTED):
        release = list(RELEASES)[number % len(RELEASES)]
        source, kind = fetch_sdist(release), "emptied" if number % 3 == 2 else "bug"
        kept = cache_folder() / "planted" / f"{number}.json"
        if not kept.exists():
            files = _plant(source, RELEASES[release], kind, random.Random(number))
            kept.parent.mkdir(exist_ok=True)
            kept.write_text(json.dumps(files))
        name = f"{number}-{release.partition('=')[0]}-{kind}"
        yield Task(name, REQUEST, json.loads(kept.read_text()), source)


def _plant(source: Path, pattern: str, kind: str, seeded: random.Random) -> dict[str, str]:
    """The first of the shuffled faults that the project's own tests notice."""
    if not passes(clean := run_tests(source)):
        raise SystemExit(f"The tests of {source.name} fail as released:\n{clean.output[-2000:]}")
    faults = [
        (path.relative_to(source).as_posix(), *fault)
        for path in sorted(source.glob(pattern))
        for function in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(function, ast.FunctionDef)
        for fault in (_emptied if kind == "emptied" else _bugs)(function)
    ]
    seeded.shuffle(faults)
    for path, start, end, replacement in faults:
        lines = (source / path).read_bytes().splitlines(keepends=True)
        head = b"".join(lines[: start[0] - 1]) + lines[start[0] - 1][: start[1]]
        tail = lines[end[0] - 1][end[1] :] + b"".join(lines[end[0] :])
        files = {path: head.decode() + replacement + tail.decode()}
        with tempfile.TemporaryDirectory() as scratch:
            result = run_tests(Task("", "", files, source).write(Path(scratch, "p")), "-x")
        if result.status == 1 and not result.timed_out and " failed" in result.output:
            return files
    raise SystemExit(f"The tests of {source.name} notice no fault.")


Place = tuple[int, int]
Fault = tuple[Place, Place, str]


def _emptied(function: ast.FunctionDef) -> Iterator[Fault]:
    body = function.body[1:] if ast.get_docstring(function) else function.body
    if body and 1 <= body[-1].end_lineno - body[0].lineno < 12 and not hasattr(body[0], "name"):
        yield _start(body[0]), _end(body[-1]), "raise NotImplementedError"


def _bugs(function: ast.FunctionDef) -> Iterator[Fault]:
    for node in itertools.chain.from_iterable(map(ast.walk, function.body)):
        match node:
            case (
                ast.BinOp(left, operator, right)
                | ast.Compare(left, [operator], [right])
                | ast.BoolOp(operator, [left, right])
            ) if type(operator) in SWAPS and _only_operator_between(left, right):
                yield _end(left), _start(right), f" {SWAPS[type(operator)]} "
            case ast.Constant(bool(value)):
                yield _start(node), _end(node), str(not value)
            case ast.Constant(int(value)):
                yield _start(node), _end(node), str(value + 1)
            case ast.UnaryOp(ast.Not(), operand) if operand.col_offset == node.col_offset + 4:
                yield _start(node), _start(operand), ""


def _only_operator_between(left: ast.expr, right: ast.expr) -> bool:
    simple = (ast.Name, ast.Constant, ast.Attribute, ast.Call, ast.Subscript, ast.Compare)
    return (
        left.end_lineno == right.lineno and isinstance(left, simple) and isinstance(right, simple)
    )


def _start(node: ast.stmt | ast.expr) -> Place:
    return node.lineno, node.col_offset


def _end(node: ast.stmt | ast.expr) -> Place:
    return node.end_lineno, node.end_col_offset
