"""A statement from a small model's failed reply is tried alone, wherever it could go."""

import pytest

from stepstack.context.source import Source
from stepstack.strategies.small.focused_fix.placements import placements
from tests.support.endpoint import error

SMALL = {"model_size": "small"}
RIGHT = """\
def runs(text):
    found, run = [], ""
    for letter in text:
        if run and letter != run[0]:
            found.append(run)
            run = ""
        run += letter
    if run:
        found.append(run)
    # The longest comes first.
    return sorted(found, key=len, reverse=True)
"""
WRONG = RIGHT.replace("    if run:\n        found.append(run)\n", "")
TESTS = "from runs import runs\n" + "".join(
    f"\n\ndef test_{number}():\n    assert runs({text!r}) == {found}\n"
    for number, (text, found) in enumerate([("", []), ("abb", ["bb", "a"]), ("c", ["c"])])
)
SPOILED = """ the last run is lost.
```python
def runs(text):
    found, run = [], text
    if run:
        found.append(run)
    return None
```
"""


@pytest.mark.usefixtures("bubblewrap")
@pytest.mark.parametrize(
    ("reply", "newline"),
    [(SPOILED, "\n"), (" it lacks:\n```\nif run:\n    found.append(run)\n```", "\r\n")],
)
def test_the_statement_that_helps_is_kept_even_after_the_last_call(scenario, reply, newline):
    case = scenario(
        [reply], {"runs.py": WRONG.replace("\n", newline).encode(), "test_runs.py": TESTS}
    )
    report = case.run("Make the tests pass", settings=SMALL, max_calls=1)
    assert (report.verdict, report.calls) == ("passed", 1)
    assert (case.root / "runs.py").read_bytes() == RIGHT.replace("\n", newline).encode()
    assert any("runs.py:7 is one statement from a reply" in note for note in report.notes)


def test_without_the_sandbox_the_model_is_asked_again(scenario):
    case = scenario([SPOILED, error(401, "No.")], {"runs.py": WRONG, "test_runs.py": TESTS})
    assert case.run("Make the tests pass", settings=SMALL | {"sandbox": False}).status != "done"
    assert case.untouched and len(case.prompts) == 2


def bodies(body, reply):
    source = Source("f.py", f"def f(a, b):\n{body}\n")
    return [
        "\n".join([*source.lines[1 : span.first - 1], *lines, *source.lines[span.last :]])
        for span, lines in placements(source, source.definitions[0], reply)
    ]


def test_a_statement_first_replaces_one_like_it_and_then_fills_each_gap():
    assert bodies("\tc = 'é' + a  # why\n\treturn c", "Use `c = 'é' + b` there.") == [
        "\tc = 'é' + b  # why\n\treturn c",
        "\tc = 'é' + b\n\tc = 'é' + a  # why\n\treturn c",
        "\tc = 'é' + a  # why\n\tc = 'é' + b\n\treturn c",
    ]


def test_a_condition_replaces_only_the_head():
    body = "    if a:\n        return 1\n    elif a < b:\n        return 2"
    assert bodies(body, "```python\nelif a <= b:\n```") == [body.replace("<", "<=")]


def test_a_guard_comes_without_its_else_and_stays_below_the_docstring():
    reply = "```python\nif not b:\n    raise ValueError\nelse:\n    return a\n```"
    assert bodies('    "Doc."\n    return a', reply) == [
        '    "Doc."\n    if not b:\n        raise ValueError\n    return a'
    ]


@pytest.mark.parametrize(
    "reply",
    [
        "`return`",
        "`pass`",
        "`print(a)`",
        "`a += unknown`",
        "`a.sort()`",
        "`if True: return`",
        "`(`",
    ],
)
def test_what_is_old_cannot_run_or_switches_code_off_has_no_place(reply):
    assert not bodies("    a.sort()\n    return a[b] * 2 + 1000", reply)
