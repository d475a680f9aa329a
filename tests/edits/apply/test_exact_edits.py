"""The edits that tool calls make."""

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from stepstack.core.errors import InvalidReply
from stepstack.core.messages import WITHHELD
from stepstack.edits.apply.exact_edits import replace_text, write_file
from stepstack.workspace.workspace import Workspace
from tests.edits.apply.test_bytes import SAVED
from tests.edits.replies import CART, GUARDED, as_bytes
from tests.support.projects import write_project


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    empty = Workspace(tmp_path_factory.mktemp("empty")).snapshot()
    return lambda files: empty.with_changes(as_bytes(files))


@pytest.mark.parametrize("saved", SAVED.values(), ids=SAVED)
def test_both_keep_the_way_a_file_was_saved(tree, saved):
    before, after = tree({"cart.py": saved(CART)}), {"cart.py": saved(GUARDED)}
    assert replace_text(before, "cart.py", "+= n", "+= max(n, 0)").contents == after
    old, new = "n):\r\n        self.n += n\r\n", "n):\r\n        self.n += max(n, 0)\r\n"
    assert replace_text(before, "cart.py", old, new).contents == after
    assert write_file(before, "cart.py", GUARDED).contents == after
    assert write_file(before, "cart.py", "\ufeff" + GUARDED).contents == after


TEXT = st.text("ab\n", max_size=12)


@seed(1)
@settings(max_examples=500, deadline=None, database=None)
@given(TEXT, st.text("ab\n", min_size=1, max_size=3), TEXT, TEXT)
def test_replacing_every_match_is_str_replace(tree, head, old, tail, new):
    text = head + old + tail
    contents = replace_text(tree({"a.txt": text}), "a.txt", old, new, every=True).contents
    assert contents.get("a.txt", text.encode()).decode() == text.replace(old, new)


def test_a_quoted_line_end_that_the_last_line_lacks(tree):
    assert replace_text(tree({"a": "x\ny"}), "a", "y\n", "z\n").contents == {"a": b"x\nz"}


def test_each_changed_line_keeps_its_line_end(tree):
    applied = replace_text(tree({"a": b"x\r\nx\ny\r\nx\n"}), "a", "x", "y", every=True)
    assert applied.contents == {"a": b"y\r\ny\ny\r\ny\n"}
    assert applied.notes == ("Replaced 3 matches.",)


@pytest.mark.parametrize(
    ("text", "old", "cause"),
    [
        ("x = 1\ny = 2\nx = 1\n", "x = 1", "2 places in a.py, on lines 1, 3"),
        ("aaa\n", "aa", "2 places in a.py, on line 1"),
        (CART, "self.n += m", r"(?s)closest are lines \d.*self.n \+= n"),
        (CART, "  5\t    def add(self, n):\n  6\t        self.n += n", "line numbers"),
        (CART, "7:         self.n += n", "line numbers"),
        (CART, "n):\n    self.n += n", "other white space"),
        (CART, "n):\\n        self.n += n", "a backslash"),
        ("a = 0\nx =\xa01\n", "x = 1", r"Line 2 has U\+00A0 NO-BREAK SPACE"),
        ("x\u200b = 1\n", "x = 1", r"Line 1 has U\+200B ZERO WIDTH SPACE"),
        ("x = 1\n", "x\u200b = 1", r"Your text has U\+200B"),
        ("# it’s\n", "it's", r"U\+2019"),
        ("# cafe\u0301\n", "caf\xe9", r"U\+0301"),
        ("if x:\n\ty\n", "if x:\n    y", "Line 2 has a tab"),
        ("x = 1\n", "", "is empty"),
    ],
)
def test_a_miss_says_why(tree, text, old, cause):
    with pytest.raises(InvalidReply, match=cause):
        replace_text(tree({"a.py": text}), "a.py", old, "pass")


def test_a_missing_file_gets_a_hint(tree):
    with pytest.raises(InvalidReply, match=r"Did you mean src/cart\.py"):
        replace_text(tree({"src/cart.py": CART}), "cart.py", "math", "m")


def test_a_syntax_error_is_written(tree):
    before = tree({"a.py": "x = 1\n"})
    assert replace_text(before, "a.py", "1", "(").contents == {"a.py": b"x = (\n"}
    assert write_file(before, "a.py", "x = (\n").contents == {"a.py": b"x = (\n"}


@pytest.mark.parametrize("content", ["", "a", "a\r\nb\r\n", "\ufeffé\n"])
def test_a_new_file_gets_exactly_its_content(tree, content):
    assert write_file(tree({}), "new/a.txt", content).contents == {"new/a.txt": content.encode()}


@pytest.mark.parametrize(
    ("path", "new", "cause"),
    [
        (".env", "y", "secret or ignored"),
        ("out/a.txt", "y", "secret or ignored"),
        ("a.png", "y", "binary"),
        ("a.txt", WITHHELD, "stands for a secret"),
        ("../a.txt", "y", "outside"),
    ],
)
def test_what_neither_writes(tmp_path, path, new, cause):
    files = {".gitignore": "out/\n", ".env": "x", "out/a.txt": "x", "a.png": b"x\0", "a.txt": "x"}
    before = Workspace(write_project(tmp_path, files)).snapshot()
    with pytest.raises(InvalidReply, match=cause):
        replace_text(before, path, "x", new)
    with pytest.raises(InvalidReply, match=cause):
        write_file(before, path, new)


def test_a_written_file_may_not_leave_text_out(tree):
    with pytest.raises(InvalidReply, match="in place of real lines"):
        write_file(tree({"a.py": CART}), "a.py", "import math\n# ... rest of the file unchanged\n")
