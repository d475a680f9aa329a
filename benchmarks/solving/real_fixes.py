"""Faults that people wrote: a release in which one function is as the release before had it."""

import ast
import difflib
import itertools
import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks.releases import PROJECTS, Files, Project, release
from benchmarks.sdists import cache_folder
from benchmarks.solving.faults import planted
from benchmarks.solving.tasks import FIX_REQUEST, Task, passes, run_tests

MOST_CHANGED_LINES = 8


def tasks(*, tuning: bool) -> Iterator[Task]:
    """The projects take turns, and each release gives at most one task. None is for tuning."""
    each_project = [
        _of(project) for project in PROJECTS if project.runner == "pytest" and not tuning
    ]
    return (task for turn in itertools.zip_longest(*each_project) for task in turn if task)


def _of(project: Project) -> Iterator[Task]:
    for old, new in project.pairs():
        folder = cache_folder() / "real-fixes" / f"{project.name}-{new}"
        kept = folder.with_name(f"{folder.name}.json")
        if not kept.exists():
            kept.write_text(json.dumps(_noticed(project, old, new, folder)))
        for function, files in list(json.loads(kept.read_text()).items())[:1]:
            yield Task(f"{folder.name}-{function}-real", FIX_REQUEST, files, folder)


def _noticed(project: Project, old: str, new: str, folder: Path) -> dict[str, dict[str, str]]:
    """Write the new release, and return the old functions that make its tests fail."""
    code, tests = release(project, new)
    for path, data in {**code, **tests}.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
    undone = dict(_undone(release(project, old)[0], code))
    if not undone or not passes(run_tests(folder)):
        return {}
    return {
        n: files for n, files in undone.items() if Task("", "", files, folder).has_failing_tests()
    }


def _undone(old: Files, new: Files) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield each function with a small change, and its file with that change taken back."""
    for path in sorted(each for each in old.keys() & new.keys() if each.endswith(".py")):
        earlier = dict(_functions(ast.parse(old[path])))
        for name, after in _functions(ast.parse(new[path])):
            before = earlier.get(name)
            if before and ast.dump(before.args) == ast.dump(after.args):
                difference = difflib.ndiff(_code_lines(before), _code_lines(after))
                if 0 < sum(line[0] in "+-" for line in difference) <= MOST_CHANGED_LINES:
                    text = b"".join(
                        old[path].splitlines(True)[before.lineno - 1 : before.end_lineno]
                    )
                    fault = (after.lineno, 0), (after.end_lineno + 1, 0), text.decode()
                    yield name, {path: planted(new[path], fault)}


def _functions(node: ast.Module | ast.ClassDef) -> Iterator[tuple[str, ast.FunctionDef]]:
    for each in node.body:
        if isinstance(each, ast.FunctionDef):
            yield each.name, each
        elif isinstance(each, ast.ClassDef):
            yield from ((f"{each.name}.{name}", found) for name, found in _functions(each))


def _code_lines(function: ast.FunctionDef) -> list[str]:
    body = function.body[1:] if ast.get_docstring(function) else function.body
    return [line for each in body for line in ast.unparse(each).splitlines()]
