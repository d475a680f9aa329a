"""The tests that a request says must pass."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from stepstack.checks.tests.suite_run import SuiteRun, file_of, is_within, without_parameters
from stepstack.core.findings import ALL_TESTS, Finding
from stepstack.syntax.grammars import language_of
from stepstack.syntax.test_files import is_test_file
from stepstack.workspace.snapshot import Snapshot

_WANTS_GREEN = re.compile(
    r"""
    # make the tests pass; the suite should be green
    \b(tests?|suite|specs|pytest|ci) (\ cases?)? (\ (in|of|under|for)\ \S+)?
      (\ (should|must|will|needs?|has|have|to|all|now|is|are|go|turn|be))*
      \ (pass(es|ing)?|green|succeeds?|stop\ failing)\b (?!\ (an?|the|in\ an?)\b)
    # fix the failing tests
    | \b(fix|repair|mend|resolve|pass|satisfy)
      (\ (all|the|of|any|my|our|its|these|those|this|that|remaining|failing|failed|broken|red
        |unit|integration|existing|currently|both|one|two|three|four|five|few|\d+))*
      \ (tests?|suite|specs|pytest|ci)\b
      (?!\ (name|doc|comment|helper|fixture|config|file|data|runner|workflow))
    # the tests fail; fix it
    | \b(tests?|suite|specs|pytest|ci)\ ((is|are|keeps?)\ )?(fail(s|ing)?|red|broken)\b
      .* \b(fix|repair|mend|correct|resolve)
    """,
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_STRAIGHT_QUOTES = str.maketrans("‘’ʼ´“”", "''''\"\"")
_WORD = re.compile(r"[\w./-]+(?:::\w+)*(?:\[[^\]\n]*\])?")
_CLAUSE_END = re.compile(r"[.!?;,](?:\s|$)|\n|\bbut\b")
# A test that the request changes, sets aside or asks about is its subject and not its goal.
_NOT_A_GOAL = re.compile(
    r"\b(delete|remove|drop|skip|xfail|rename|move|split|merge|ignore|leave|except|never mind"
    r"|do not|don't|dont|no need|without|why|what|how|explain|describe)\b"
    r"(?!.*\b(so|until|make|get|fix|correct|repair)\b).*",
    re.IGNORECASE,
)
_ABOUT_PASSING = re.compile(
    r"\b(pass\w*|green|fail\w*|fix\w*|succeed\w*|broken|red|satisf\w+)\b", re.IGNORECASE
)


def goals_in(request: str, tree: Snapshot) -> tuple[str, ...]:
    """Return the tests that the request says must pass."""
    request = _plain(request)
    if re.search(r"\btests\b", request, re.IGNORECASE):
        request = re.sub(r"\b([Mm]ake|[Gg]et) them\b", r"\1 the tests", request)
    wanted = ". ".join(_NOT_A_GOAL.sub("", clause) for clause in _CLAUSE_END.split(request))
    named = tuple(dict.fromkeys(_named(wanted, tree)))
    if not _WANTS_GREEN.search(wanted):
        return named
    everything = re.search(r"\b(all|every|whole)( \w+){0,2} (tests?|suite)\b(?! in )", wanted)
    return named if (named and not everything) or _spares_tests(request, tree) else (ALL_TESTS,)


def _plain(request: str) -> str:
    """Return the request without Markdown and curly quotes, and with each sentence on one line."""
    text = re.sub(r"(?m)^[ \t>]+", "", request.replace("\r\n", "\n").translate(_STRAIGHT_QUOTES))
    text = re.sub(r"\[([^\[\]\n]*)\]\([^()\n]*\)", r"\1", text).replace("\\_", "_")
    text = re.sub(r"(?m)^(#+ .*)", r"\1\n", text)
    # A line break ends a sentence only before a list item, a capital or an empty line.
    text = re.sub(r"(?<!\n)\n(?!\n|[-*+] |\d+[.)] |(?!CI\b|Test[A-Z_])[A-Z])", " ", text)
    text = re.sub(
        r"[*`]+|~~",
        "",
        re.sub(r"(?<![\w/])(_{1,2})([^\W_][^\n]{0,200}?)(?<!_)\1(?![\w/]|\.py)", r"\2", text),
    )
    return re.sub(r"[^\S\n]+", " ", text)


def _not_found(goal: str) -> str:
    return "No test was found." if goal == ALL_TESTS else f"The test {goal} was not found."


def meets(test: str, goal: str) -> bool:
    """Return whether the goal names this test by its id, file, folder or bare name."""
    goal = goal.replace("\\", "/").removeprefix("./").rstrip("/")
    if goal == ALL_TESTS or is_within(test, goal):
        return True
    tails = (test[found.end() :] for found in re.finditer(r"::|/", without_parameters(test)))
    return any(is_within(tail, goal) for tail in tails)


def unmet_goals(
    goals: Sequence[str], runs: Sequence[SuiteRun], tree: Snapshot
) -> Iterator[Finding]:
    """Yield a finding for each goal that names no test that ran. Failures are findings already."""
    if any(not run.itemised and run.counted != 0 for run in runs):
        return  # That runner succeeded as a whole, and names no tests.
    passed = {test for run in runs for test in run.having("passed")}
    others = {test for run in runs for test in run.results} - passed
    for goal in goals:
        if any(meets(test, goal) for test in passed) or (goal == ALL_TESTS and others):
            continue
        if "/" in goal and "::" not in goal and not all(run.selectable for run in runs):
            continue  # Ids from other runners need not start with their file.
        ran = any(meets(test, goal) for test in others)
        message = f"The test {goal} did not pass." if ran else _not_found(goal)
        path = file_of(goal) if file_of(goal) in tree.paths else ""
        detail = f"{message} It must exist, run and pass."
        missing = "" if ran else goal
        yield Finding(
            path, 0, "goal-unmet", message, source="tests", detail=detail, missing_goal=missing
        )


def _spares_tests(request: str, tree: Snapshot) -> bool:
    exception = re.search(r"\b(except|ignore|never mind)\b.*", request, re.IGNORECASE)
    return bool(exception and any(_named(f"{exception[0]} fails", tree)))


def _named(text: str, tree: Snapshot) -> Iterator[str]:
    words = [word.rstrip("./").removeprefix("./") for word in _WORD.findall(text)]
    words = [word for word in words if re.search(r"test|spec", word, re.IGNORECASE)]
    if not words:
        return
    files = sorted(path for path in tree.paths if is_test_file(path) and language_of(path))
    for word in words:
        path, separator, names = word.partition("::")
        holders = [file for file in files if file == path or file.endswith("/" + path)]
        if separator:
            yield from (f"{file}::{names}" for file in holders)
        elif holders:
            # A file may be named only as the place for a new test.
            if _ABOUT_PASSING.search(text):
                yield from (file for file in holders if _holds_tests(file, tree))
        elif re.fullmatch(r"(test_\w+|[tT]est[A-Z]\w*)(\[.*\])?", word):
            yield from _by_name(word, files, tree, about_passing=bool(_ABOUT_PASSING.search(text)))


def _by_name(word: str, files: list[str], tree: Snapshot, *, about_passing: bool) -> list[str]:
    definition = re.compile(rf"\b(def|class|func|fn) {word.partition('[')[0]}\b")
    rust = [path for path in tree.paths if path.endswith(".rs")]
    if any(definition.search(tree.peek_text(path)) for path in (*files, *rust)):
        return [word]
    return [file for file in files if about_passing and posixpath.basename(file) == f"{word}.py"]


def _holds_tests(path: str, tree: Snapshot) -> bool:
    return bool(re.search(r"\b(def test|func Test)|#\[test\]", tree.peek_text(path)))
