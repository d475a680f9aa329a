import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from lsprotocol import converters
from lsprotocol.types import Position, Range

from stepstack.core.diff import hunks, line_after_changes
from stepstack.lsp.delivery.merge_typing import merge_typing
from stepstack.lsp.delivery.text_edits import edited, text_edits
from stepstack.lsp.text.positions import column_of, lines_of, replace_range
from stepstack.lsp.uris import real_path
from tests.lsp.client import CODECS, apply_edits, span

PIECES = ["a", "b", " ", "é", "中", "😀", "e\u0301", "\n", "\r\n", "\r", "\f", "\u2028", "\x85"]
texts = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
to_json = converters.get_converter().unstructure


@st.composite
def near_pairs(draw):
    parts = draw(st.lists(st.tuples(texts, st.none() | texts), max_size=5))
    before = "".join(old for old, _ in parts)
    return before, "".join(old if new is None else new for old, new in parts)


@pytest.mark.parametrize("encoding", CODECS)
@settings(max_examples=300)
@given(near_pairs())
@example(("a\r\n", "a\n"))
@example(("a\n", "a\r\n"))
@example(("😀", "😀b"))
@example(("", "\n"))
def test_edits_give_exactly_the_intended_text(encoding, pair):
    before, after = pair
    edits = text_edits(before, after, encoding)
    assert apply_edits(before, to_json(edits), encoding) == after
    assert edited(before, edits, encoding) == after


@pytest.mark.parametrize(("encoding", "column"), [("utf-8", 10), ("utf-16", 8), ("utf-32", 7)])
def test_only_the_changed_characters_are_sent(encoding, column):
    edits = text_edits("a\n\f\nx='😀', 1)\nz\n", "a\n\f\nx='😀', 2)\nz\n", encoding)
    assert to_json(edits) == [{"range": span(2, column, 2, column + 1), "newText": "2"}]


def test_a_new_file_is_filled_over_its_first_line():
    assert to_json(text_edits("", "a\n", "utf-16")) == [
        {"range": span(0, 0, 1, 0), "newText": "a\n"}
    ]


def test_lines_are_appended_before_the_final_line_end():
    assert to_json(text_edits("a\n", "a\nb\n", "utf-8")) == [
        {"range": span(0, 1), "newText": "\nb"}
    ]


@pytest.mark.parametrize(("character", "column"), [(0, 0), (1, 1), (2, 1), (3, 2), (99, 2)])
def test_a_position_never_overshoots_and_is_left_alone(character, column):
    position = Position(0, character)
    assert column_of(["a😀"], position, "utf-16") == column
    assert position == Position(0, character)


def test_a_line_added_after_an_unterminated_one_is_a_new_line():
    end = Range(Position(1, 0), Position(1, 0))
    assert replace_range(lines_of("a"), end, "b\n", "utf-8") == ("a\n", "b\n")


def test_spellings_of_one_uri_name_one_file():
    assert real_path("file:///c%3A/my%20caf%C3%A9/a.py") == real_path("file:///C:/my café/a.py")
    assert real_path("untitled:Untitled-1") is None


def test_lines_follow_an_edit():
    changed = hunks(list("abcd"), list("xyabZd"))
    assert [line_after_changes(line, changed) for line in range(4)] == [2, 3, 4, 5]


def test_typing_on_an_edited_line_is_kept():
    assert merge_typing("x = 1\n", "x = 2\n", "x = 1  # why\n") == "x = 2  # why\n"
    assert merge_typing("x = 1\n", "x = 2\n", "x = 3\n") is None
