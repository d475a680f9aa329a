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
