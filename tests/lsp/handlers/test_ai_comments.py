from contextlib import closing

import pytest

from stepstack.core.findings import Span
from stepstack.edits.request_comment import without_request_comment
from stepstack.syntax.comments import ai_comments, without
from stepstack.workspace.workspace import Workspace
from tests.support.projects import write_project


@pytest.mark.parametrize(
    ("path", "text", "request_text", "rest"),
    [
        ("a.py", "x = 1\n# ai: double it\ny = 2\n", "double it", "x = 1\ny = 2\n"),
        ("a.py", "x = 1  # AI: double it\r\ny = 2", "double it", "x = 1\r\ny = 2"),
        ("a.py", "s = '#'  #ai:go", "go", "s = '#'"),
        ("a.py", "\f\n  # ai: add tax\n  # and round it\n", "add tax and round it", "\f\n"),
        ("a.py", "# ai: add tax\n#   Then round.\n", "add tax Then round.", ""),
        ("a.py", "# ai:\n# Add tax.\n", "Add tax.", ""),
        ("a.py", "# ai: add tax\n# The total.\n", "add tax", "# The total.\n"),
        ("a.py", "# ai: add tax\n# type: ignore\n", "add tax", "# type: ignore\n"),
        ("a.ts", "f(/* ai: a default */ x);\n", "a default", "f(x);\n"),
        (
            "a.c",
            "/*\n * b\n */\n/* ai: one\n * two */\nint x;\n",
            "one two",
            "/*\n * b\n */\nint x;\n",
        ),
        ("a.rs", "fn f<'a>() {} // ai: don't panic\n", "don't panic", "fn f<'a>() {}\n"),
        ("a.lua", "-- ai: go\nreturn 1\n", "go", "return 1\n"),
        ("run", "echo it's # ai: go\n", "go", "echo it's\n"),
        ("a.md", "Text\n<!-- ai: shorten -->\n", "shorten", "Text\n"),
    ],
)
def test_a_comment_is_found_and_removed(path, text, request_text, rest):
    [comment] = ai_comments(path, text)
    assert comment.text == request_text
    assert without(text, comment) == rest


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", 'x = "# ai: no"\n'),
        ("a.py", 'x = """\n# ai: no\n"""\n'),
        ("a.py", "# ai:\n"),
        ("a.py", "# Dubai: hot\n# see # ai: no\n"),
        ("a.js", "x = `\n// ai: no\n`\n"),
        ("a.md", "# AI: a history\n```\n<!-- ai: no -->\n```\n"),
        ("a.yaml", "ai: true\nlist:\n  - ai: no\n"),
    ],
)
def test_look_alikes_are_no_requests(path, text):
    assert ai_comments(path, text) == []


def test_neighbouring_requests_stay_apart():
    found = ai_comments("a.py", "x = 1\n# ai: one\n# ai: two\n")
    assert [(each.first, each.last, each.text) for each in found] == [(2, 2, "one"), (3, 3, "two")]


@pytest.mark.parametrize(
    ("words", "left"), [(["go on", "Shorter"], {"a.py": b"x = 1\n"}), (["Add a tax"], {})]
)
def test_a_comment_at_the_cursor_goes_only_if_it_was_the_request(words, left, tmp_path):
    with closing(Workspace(write_project(tmp_path, {"a.py": "# ai: go on\nx = 1\n"}))) as workspace:
        assert without_request_comment(workspace.snapshot(), Span("a.py", 1, 1), words) == left
