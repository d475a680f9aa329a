"""HumanEval (Chen et al., OpenAI), with only the docstring's examples as visible tests."""

import ast
import doctest
import gzip
import json
import random
import subprocess
import sys
from collections.abc import Iterator

from benchmarks.sdists import cache_folder
from benchmarks.solving.tasks import Task, fetch_wheel

REPORTED = 30


def problems() -> list[dict[str, str]]:
    """Return all problems, in one seeded order."""
    package = fetch_wheel("human-eval==1.0.3", cache_folder() / "human-eval")
    with gzip.open(next(package.rglob("HumanEval.jsonl.gz")), "rt", encoding="utf-8") as lines:
        found = [json.loads(line) for line in lines]
    random.Random(1).shuffle(found)
    return found


def hidden_tests(problem: dict[str, str]) -> dict[str, str]:
    call = f"def test_hidden():\n    check({problem['entry_point']})\n"
    return {"test_hidden.py": f"from solution import *\n{problem['test']}\n\n{call}"}


def tasks(*, tuning: bool) -> Iterator[Task]:
    """The first problems are reported, and the rest are for tuning."""
    for number, task in enumerate(filter(None, map(_task, problems()))):
        if (number >= REPORTED) == tuning:
            yield task
        elif not tuning:
            return


def _task(problem: dict[str, str]) -> Task | None:
    """None unless the docstring has examples that the reference solution meets."""
    name, prompt = problem["entry_point"], problem["prompt"]
    asserts = _examples(prompt, name)
    reference = "\n".join([prompt + problem["canonical_solution"], *asserts])
    check = [sys.executable, "-I", "-c", reference]
    if not asserts or subprocess.run(check, capture_output=True).returncode:
        return None
    tests = [f"def test_example_{n}():\n    {line}\n" for n, line in enumerate(asserts, 1)]
    files = {
        "solution.py": prompt.lstrip("\n") + "    raise NotImplementedError\n",
        "test_solution.py": "\n\n".join([f"from solution import {name}\n", *tests]),
    }
    request = f"Implement {name} in solution.py so that the tests pass."
    return Task(problem["task_id"], request, files, hidden=hidden_tests(problem))


def _examples(prompt: str, name: str) -> list[str]:
    function = next(node for node in ast.parse(prompt).body if getattr(node, "name", "") == name)
    try:
        examples = doctest.DocTestParser().get_examples(ast.get_docstring(function) or "")
    except ValueError:
        return []
    pairs = [(example.source.strip(), example.want.strip()) for example in examples]
    return [f"assert {call} == {want}" if want else f"assert {call}" for call, want in pairs]
