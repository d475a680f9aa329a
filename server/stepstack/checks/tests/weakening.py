"""Finds the ways in which a change weakens the checks, from its text alone."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from stepstack.checks.command_output import some_of
from stepstack.checks.discovery.config_files import configuration, npm_scripts
from stepstack.syntax.grammars import language_of
from stepstack.syntax.outline import definitions, walk
from stepstack.syntax.test_files import is_python_test
from stepstack.workspace.snapshot import Snapshot

_SUPPRESSION = re.compile(
    r"#\s*((?:(?:ruff|flake8):\s*)?noqa(?::[ ,]*[A-Z]+\d+(?:[ ,]+[A-Z]+\d+)*)?"
    r"|(?:type|pyright|ty):\s*ignore(?:\[[^\]]*\])?|mypy:|pyright:"
    r"|pragma: no cover|(?:pylint|ruff):\s*(?:disable|ignore|file-ignore))"
    r"|@(?:typing\.)?(no_type_check)"
    r"|(?://|/\*)\s*(eslint-disable|@ts-(?:ignore|nocheck|expect-error)|nolint)|#!?\[(allow)\(",
    re.IGNORECASE,
)
_STRING = re.compile(r"""("{3}|'{3})(?s:.*?)\1|(["'])(?:\\.|(?!\2).)*\2|(#.*)""")
_TEST_DECLARATION = re.compile(
    r"^\s*(?:(?:async )?def test|func Test|#\[(?:\w+::)?test\b|@Test\b|(?:it|test)(?:\.only)?\()",
    re.MULTILINE,
)
_SKIP = re.compile(
    r"@(?:\w+\.)*(?:skip|xfail|expectedFailure|Disabled|Ignore)|\b(?:skipTest|SkipTest|t\.Skip)"
    r"|\b(?:it|test|describe)\.(?:skip|only|todo)\b|\bx(?:it|describe)\(|#\[ignore"
)
_CLEAN_EXIT = re.compile(r"\b(?:_?[eE]xit|quit)\(0?\)|raise SystemExit(?:\(0?\))?$", re.MULTILINE)
_ASSERTION = re.compile(r"assert|raises|warns|expect|\bfail|\braise\b|check|verify", re.IGNORECASE)
_NARROWING = re.compile(r"(?<![\w-])(?:-[km]|--deselect|--ignore\S*|--co\b|--collect-only|-p ?no:)")
_RUNNER_CONFIGURATION = re.compile(r"(jest|vitest)\.config\.|\.mocharc")


def weakenings(before: Snapshot, tree: Snapshot, *, itemised: bool) -> Iterator[str]:
    """Yield what needs approval. With `itemised`, lost tests are known from the runs instead."""
    paths = sorted(before.differing(tree))
    code = {p: (before.peek_text(p), tree.peek_text(p)) for p in paths if language_of(p)}
    yield from _suppressions(code)
    for path, (old, new) in code.items():
        if is_python_test(path) and (emptied := _checking_nothing(path, old, new)):
            yield f"The change removes every assertion from {some_of(emptied)} in {path}."
    if not itemised:
        yield from _lost_in_text(code)
    for folder in sorted({path[: path.rfind("/") + 1] for path in paths}):
        yield from _configuration(before, tree, folder)
    for path in paths:
        if _RUNNER_CONFIGURATION.match(posixpath.basename(path)) and path in before.paths:
            yield f"The change edits the test configuration in {path}."


def edited_doctests(before: Snapshot, tree: Snapshot, files: set[str]) -> list[str]:
    """Return those of `files` that no longer hold each example with the output that it had."""
    changed = files & before.differing(tree)
    return [p for p in changed if _examples(before.peek_text(p)) - _examples(tree.peek_text(p))]


def _examples(text: str) -> Counter[str]:
    found = re.findall(
        r"""^[ \t]*(>>> .*(?:\n[ \t]*(?!>>>|"{3}|'{3}|```)\S.*)*)""", text, re.MULTILINE
    )
    return Counter(" ".join(example.removesuffix('"""').split()) for example in found)


def _suppressions(code: dict[str, tuple[str, str]]) -> Iterator[str]:
    added = {
        path: _suppressions_in(path, new) - _suppressions_in(path, old)
        for path, (old, new) in code.items()
    }
    removed: Counter[str] = Counter()
    for path, (old, new) in code.items():
        removed += _suppressions_in(path, old) - _suppressions_in(path, new)
    for path, kinds in added.items():
        if fresh := kinds - removed:  # One that moved with its code is not new.
            yield f"The change adds a suppression to {path}: {some_of(fresh)}."


def _suppressions_in(path: str, text: str) -> Counter[str]:
    if not _SUPPRESSION.search(text):
        return Counter()
    if language_of(path) == "python":
        text = _STRING.sub(lambda found: found[3] or "", text)
    return Counter("".join(groups).lower() for groups in _SUPPRESSION.findall(text))


def _checking_nothing(path: str, old: str, new: str) -> set[str]:
    before, after = _asserting(path, old), _asserting(path, new)
    return {name for name, asserts in after.items() if before.get(name) and not asserts}


def _asserting(path: str, text: str) -> dict[str, bool]:
    """Return whether each test checks anything. One that calls a function of its own file may."""
    lines = text.split("\n")
    found = [each for each in walk(definitions(path, text)) if each.kind in ("function", "method")]
    helpers = [f"{each.name}(" for each in found if not each.name.startswith("test")]
    asserting = {}
    for each in (each for each in found if each.name.startswith("test")):
        body = _STRING.sub("", "\n".join(lines[each.first - 1 : each.last]))
        body = re.sub(rf"def {each.name}|assert (True|1)\s*$", "", body, flags=re.MULTILINE)
        asserting[each.qualified] = bool(_ASSERTION.search(body)) or any(h in body for h in helpers)
    return asserting


def _lost_in_text(code: dict[str, tuple[str, str]]) -> Iterator[str]:
    def growth(pattern: re.Pattern[str]) -> dict[str, int]:
        return {
            path: len(pattern.findall(new)) - len(pattern.findall(old))
            for path, (old, new) in code.items()
        }

    tests = growth(_TEST_DECLARATION)
    if sum(tests.values()) < 0:
        yield f"The change removes tests from {some_of(p for p in tests if tests[p] < 0)}."
    if skipping := [path for path, more in growth(_SKIP).items() if more > 0 and code[path][0]]:
        yield f"The change skips tests in {some_of(skipping)}."
    if exiting := [
        path for path, more in growth(_CLEAN_EXIT).items() if more > 0 and code[path][0]
    ]:
        yield f"The change adds an exit to {some_of(exiting)}, which could end the tests early."


def _configuration(before: Snapshot, tree: Snapshot, folder: str) -> Iterator[str]:
    where = f" in {folder}" if folder else ""
    for tool in ("ruff", "mypy", "pyright", "ty", "coverage", "stepstack"):
        old, new = configuration(before, tool, folder), configuration(tree, tool, folder)
        # A first configuration adds checks, unless it overrides the root's or our own detection.
        overrides = tool == "stepstack" or (folder and configuration(before, tool))
        if old != new and (old or overrides):
            yield f"The change edits the {tool} configuration{where}."
    if _pytest_limits(tree, folder) != _pytest_limits(before, folder) and any(
        map(is_python_test, before.paths)
    ):
        yield f"The change narrows the pytest configuration{where}."
    old_script = npm_scripts(before, folder).get("test")
    edited = old_script and old_script != npm_scripts(tree, folder).get("test")
    if edited and "no test specified" not in str(old_script):
        yield f"The change edits the test script in {folder}package.json."


def _pytest_limits(tree: Snapshot, folder: str) -> list[str]:
    """Return the pytest settings that leave tests out or excuse them."""
    limits = []
    for key, value in _flattened(configuration(tree, "pytest", folder)):
        text = " ".join(map(str, value)) if isinstance(value, list) else str(value)
        if key == "addopts":
            limits += [option for option in re.split(r"\s+(?=-)", text) if _NARROWING.match(option)]
        elif key in ("filterwarnings", "xfail_strict", "norecursedirs", "doctest_optionflags"):
            limits.append(f"{key} {text.split()}")
    return sorted(limits)


def _flattened(settings: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        if isinstance(value, dict):
            yield from _flattened(value)
        else:
            yield key, value
