"""Small programs with a planted fault: the reference solutions of HumanEval (Chen et al., OpenAI).

Their docstrings are taken out, since with one the model writes a known solution anew and repairs
nothing. Two in three of a problem's assertions are visible, and the rest catch a change that only
suits those.
"""

import ast
import itertools
import random
import re
import subprocess
import sys
from collections.abc import Callable, Iterator

from benchmarks.solving import faults
from benchmarks.solving.faults import Fault
from benchmarks.solving.humaneval import hidden_tests, problems
from benchmarks.solving.tasks import FIX_REQUEST, Task

Planter = Callable[[ast.FunctionDef], Iterator[tuple[Fault, ...]]]

EACH_KIND = 8
FEWEST_LINES = 5
MOST_TESTS = 8
_DOCSTRING = re.compile(r"""^ *("{3}|'{3}).*?\1 *\n""", re.MULTILINE | re.DOTALL)


def _singly(kind: Callable[[ast.FunctionDef], Iterator[Fault]]) -> Planter:
    return lambda function: ((fault,) for fault in kind(function))


def _two_lines(function: ast.FunctionDef) -> Iterator[tuple[Fault, ...]]:
    single = [*faults.wrong_operator(function), *faults.wrong_value(function)]
    return (pair for pair in itertools.combinations(single, 2) if pair[0][0][0] != pair[1][0][0])


REPORTED_KINDS = {
    "case": _singly(faults.missing_case),
    "line": _singly(faults.missing_line),
    "variable": _singly(faults.wrong_variable),
    "double": _two_lines,
}
TUNING_KINDS = {
    "case": _singly(faults.missing_case),
    "line": _singly(faults.missing_line),
    "operator": _singly(faults.wrong_operator),
    "value": _singly(faults.wrong_value),
}


def tasks(*, tuning: bool) -> Iterator[Task]:
    """Every third problem is for tuning. No problem serves twice."""
    left = [each for number, each in enumerate(problems()) if (number % 3 == 0) == tuning]
    kinds = TUNING_KINDS if tuning else REPORTED_KINDS
    for _, (kind, planter) in itertools.product(range(EACH_KIND), kinds.items()):
        for problem in left:
            if task := _task(problem, kind, planter):
                left.remove(problem)
                yield task
                break


def _task(problem: dict[str, str], kind: str, planter: Planter) -> Task | None:
    name, solution = problem["entry_point"], problem["canonical_solution"]
    head = _DOCSTRING.sub("", problem["prompt"]).strip("\n")
    reference, asserts = f"{head}\n{solution}", _visible_asserts(problem)
    if len(solution.strip().splitlines()) < FEWEST_LINES or len(asserts) < 3:
        return None
    function = next(each for each in ast.parse(reference).body if getattr(each, "name", "") == name)
    choices = list(planter(function))
    random.Random(problem["task_id"]).shuffle(choices)
    if not choices or _outcome(reference, asserts) != "passes":
        return None
    for chosen in choices[:20]:
        # Each of two faults has to matter.
        parts = {chosen, *((fault,) for fault in chosen)}
        texts = (faults.planted(reference.encode(), *part) for part in parts)
        if all(_outcome(text, asserts) == "fails" for text in texts):
            tests = [f"def test_{n}():\n    {line}\n" for n, line in enumerate(asserts, 1)]
            files = {
                "solution.py": faults.planted(reference.encode(), *chosen),
                "test_solution.py": "\n\n".join([f"from solution import {name}\n", *tests]),
            }
            title = f"{problem['task_id']}-{kind}"
            return Task(title, FIX_REQUEST, files, hidden=hidden_tests(problem))
    return None


def _visible_asserts(problem: dict[str, str]) -> list[str]:
    check = next(e for e in ast.parse(problem["test"]).body if getattr(e, "name", "") == "check")
    conditions = [ast.unparse(each.test) for each in check.body if isinstance(each, ast.Assert)]
    named = [
        f"assert {each}".replace("candidate", problem["entry_point"])
        for each in conditions
        if "candidate" in each and len(each) < 200
    ]
    return [line for number, line in enumerate(named) if number % 3 != 2][:MOST_TESTS]


def _outcome(code: str, asserts: list[str]) -> str:
    """Run the assertions. Code that hangs is unfit, and so is code that a linter would catch."""
    each_alone = [
        f"try: {line}\nexcept Exception as e: print(type(e).__name__)" for line in asserts
    ]
    command = [sys.executable, "-I", "-S", "-c", "\n".join([code, *each_alone])]
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=1)
    except subprocess.TimeoutExpired:
        return "unfit"
    if done.returncode or re.search("NameError|UnboundLocalError", done.stdout):
        return "unfit"
    return "fails" if done.stdout else "passes"
