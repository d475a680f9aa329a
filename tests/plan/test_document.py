import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepstack.core.errors import InvalidReply
from stepstack.core.runs import StepReport
from stepstack.plan.document import render_document, request_in, step_lines
from stepstack.plan.language import parse_plan
from tests.plan.running import calls_of, outline_of


@pytest.mark.parametrize(
    "document",
    [
        "1. Add the flag\n2. Test it\n   - One\n   - Two\n",
        "\ufeff# PLAN\r\n\r\n* Add the flag\r\n\r\n* Test it\r\n\t+ One\r\n\t+ Two",
        "1) Add the\nflag\n2) Test\n   it\n  a) One\n  b) Two\r",
        "  • Add the flag  \n  • Test it\n      ◦ One\n      ◦ Two\n",
        "- [X] Old\n  - Older\n- [ ] Add the flag\n- [] Test it\n  - [x] Zero\n  - One\n  - Two",
        "Here it is:\n\nSTEP 1: Add the flag\nStep 2: Test it\n  i. One\n  ii. Two\n\nGood luck!",
        "## 1. Add the flag\n\n## Step 2: Test it\n\n- One\n- Two\n",
        "1.Add the flag\n2. Test it\n2.1 One\n2.2. Two\n",
        " 9. Add the flag\n<!--\n- Not this\n-->\n10. Test it\n    - One\n    - Two\n\n---\n",
        "```Plan\n1. Add the flag\n2. Test it\n   1. One\n   2. Two\n```",
        "- Add the flag\n- Test it\n  ```plan\n  do('One')\n  do('Two')\n  ```\n",
    ],
)
def test_a_plan_as_people_save_it(document):
    plan = parse_plan(document)
    expected = ["Add the flag", ("Test it", ["One", "Two"])]
    assert outline_of(plan) == outline_of(parse_plan(plan.source)) == expected
    assert plan.size == 4


def test_an_item_keeps_its_paragraphs_code_and_files():
    plan = parse_plan(
        "1. Use this:\n   ```yaml\n   - a:\n       b\n   ```\n\n   Now. (Files: a.py)"
    )
    [call] = calls_of(plan.source)
    assert call.text == "Use this:\n\n```yaml\n- a:\n    b\n```\n\nNow."
    assert call.files == ("a.py",)


def test_an_item_that_is_exactly_a_primitive_is_that_call():
    calls = calls_of("- `rename('a', 'b')`\n- rename(a, b)\n- run() the tests")
    assert [call.name for call in calls] == ["rename", "do", "do"]


def test_plain_steps_render_as_a_list():
    done = [StepReport(2, 1, 1, "Look\naround", "done"), StepReport(3, 2, 2, "Left", "done")]
    plan = parse_plan("add_the_flag('cli.py')\ndo('Test it', files=['t.py'])")
    document = render_document("Add a flag:\n- quickly", done, plan)
    assert document.endswith(
        "- [x] Look around\n  - [x] Left\n"
        "- [ ] Add the flag (files: `cli.py`)\n- [ ] Test it (files: `t.py`)\n"
    )
    assert request_in(document) == "Add a flag:\n- quickly"
    assert step_lines(document) == [10, 11]
    assert [call.files for call in calls_of(document)] == [("cli.py",), ("t.py",)]


def test_code_renders_as_a_plan_block():
    source = "for path in files('*.py'):\n    fix_it(path, '```')"
    document = render_document("Fix", [StepReport(2, 1, 1, "A", "done")], parse_plan(source))
    assert f"````plan\n{source}\n````" in document
    assert calls_of(document) == calls_of(source)


def test_a_finished_plan_is_refused():
    with pytest.raises(InvalidReply, match="ticked"):
        parse_plan(render_document("Fix", [StepReport(2, 1, 1, "A", "done")], None))


@given(st.text("ab -*1.[]x`#>()\n:<!~", min_size=1).filter(str.strip))
def test_any_words_survive_the_document(text):
    document = render_document(text, [], parse_plan(f"do({text!r})"))
    assert [call.text for call in calls_of(document)] == [text]


@pytest.mark.parametrize(
    "line",
    [
        *["**2. Test it**", "**2.** Test it", "**2**. Test it", "__2. Test it__", "*2. Test it*"],
        *["***2) Test it***", "**Step 2: Test it**", "**Step 2** Test it", "**2: Test it**"],
        *["**Step 2:** Test it", "Step 2 — Test it", "Step 2:Test it", "## **2. Test it**"],
        *["## 2: Test it", "### Step 2 Test it", "-[ ] Test it", "-[ ]Test it", "- [ ]Test it"],
        *["*[] Test it", "2.[ ] Test it", "[ ]Test it", "☐ Test it", "•Test it", "● Test it"],
        *["2、Test it", "２．Test it", "（2）Test it", "② Test it", "2️⃣ Test it", "2.) Test it"],
        *["2\\. Test it", "\\- Test it", "\u200b2. Test it", "<!-- new --> 2. Test it"],
    ],
)
@pytest.mark.parametrize("first", ["1. Add the flag\n\n", "- [x] Old\n", "# Plan\n"])
def test_every_common_mark_starts_a_step(first, line):
    steps = outline_of(parse_plan(f"{first}{line}\n"))
    assert steps == ["Add the flag"] * ("flag" in first) + ["Test it"]


@pytest.mark.parametrize(
    ("document", "steps"),
    [
        ("**1. A**\n- B\n\n**2. C**\n", [("A", ["B"]), "C"]),
        ("**1. A**\n1. B\n2. C\n\n**2. D**\n\nMore.\n", [("A", ["B", "C"]), "D\n\nMore."]),
        ("1. A\n**2. B**\n3. C\n4. D\n", ["A", "B", "C", "D"]),
        ("## 1. A\n**1. B**\n- C\n## 2. D\n", [("A", [("B", ["C"])]), "D"]),
        ("-[x] A\n☑ B\n-[ ] C\n- [x](link) D\n", ["C", "[x](link) D"]),
        ("## Phase 1: One\n- A\n\n## Phase 2: Two\nSome words.\n- B\n", ["A", "B"]),
        (
            "> Do this:\n> 1. First\n\n- A\n  -Werror too\n\n[1] https://example.com",
            ["A -Werror too"],
        ),
        ("# Issue 12: a crash\n\nError 5: it stops.\n\n- A\n\n## Notes\n\n3 tests fail.", ["A"]),
    ],
)
def test_bold_steps_are_titles_and_prose_is_no_step(document, steps):
    plan = parse_plan(document)
    assert outline_of(plan) == outline_of(parse_plan(plan.source)) == steps


@pytest.mark.parametrize(
    "rest",
    [
        *["2 - Test it", "2: Test it", "[2] Test it", "#2 Test it", "-Test it", "→ Test it"],
        *["| 2 | Test it |", "> 2. Test it", "TODO: Test it", "Step two: Test it", "## 2 Test it"],
        *["## Phase 2: Test it", "**Task 2:** Test it", "Schritt 2: Test it", "**B. Test it**"],
        *["<!-- never closed\n2. Test it", "---\n```\n2. Test it\n```"],
    ],
)
@pytest.mark.parametrize("first", ["1. Add the flag\n\n", "1. Add the flag\n- [x] Old\n"])
def test_a_line_that_looks_like_a_step_is_never_left_out_in_silence(first, rest):
    document = f"{first}{rest}\n"
    number = document.count("\n", 0, document.index("Test it")) + 1
    with pytest.raises(InvalidReply, match=f"Line {number} of the plan looks like a step.*Test it"):
        parse_plan(document)
    assert step_lines(document) == [1]
