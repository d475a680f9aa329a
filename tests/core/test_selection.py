import codecs
import random

import pytest

from stepstack.core.changes import FileChange
from stepstack.core.errors import UsageError
from stepstack.core.hunks import hunks_of
from stepstack.core.moves import moves_in
from stepstack.core.selection import Selection, divide

OLD, FIRST, SECOND, NEW = "é\nb\nc\nd", "é1\nb\nc\nd", "é\nb\nc\nd\ne", "é1\nb\nc\nd\ne"


def hunk(change, number):
    return Selection(hunks=[hunks_of(change)[number].id])


def paths(changes):
    return [change.path for change in changes]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (b"", "cp1252"),
    ],
)
def test_a_hunk_changes_no_other_byte(newline, mark, encoding):
    old, first, second, new = (
        mark + text.replace("\n", newline).encode(encoding) for text in (OLD, FIRST, SECOND, NEW)
    )
    change = FileChange("a", old, new)
    division = divide([change], hunk(change, 0))
    assert division.part == (FileChange("a", old, first),)
    assert division.rest == (FileChange("a", first, new),)
    assert division.without == (FileChange("a", old, second),)


def test_blank_lines_do_not_split_a_hunk():
    change = FileChange("a", b"a\n\n\nb\nc\n", b"a\n\nimport x\n\n\nb\nd\n")
    assert [each.after for each in hunks_of(change)] == [range(2, 5), range(6, 7)]


def test_hunks_in_any_order_add_up_to_the_change():
    chance = random.Random(7)
    lines = [b"a\n", b"b\r\n", b"\n", b"\xff\n", b"c\x0cd\n", b"e"]
    for _ in range(300):
        old, new = (b"".join(chance.choices(lines, k=chance.randrange(12))) for _ in range(2))
        rest, text = [FileChange("a", old, new)], old
        while rest:
            found = hunks_of(rest[0])
            division = divide(rest, Selection(hunks=[chance.choice(found).id]) if found else None)
            assert division.part[0].before == text
            rest, text = division.rest, division.part[0].after
        assert text == new


def test_an_id_outlasts_other_hunks_but_not_its_own():
    change = FileChange("a", b"a\nb\nc\n", b"0\n1\nb\n2\n")
    first, second = hunk(change, 0), hunk(change, 1)
    rest = divide([change], first).rest
    assert divide(rest, second).part == rest
    with pytest.raises(UsageError, match="has no hunk"):
        divide(rest, first)


def test_a_stale_id_never_names_an_identical_hunk():
    change = FileChange("a", b"-\nx\n-\nx\n-\nx\n-\n", b"-\ny\n-\ny\n-\ny\n-\n")
    assert len({each.id for each in hunks_of(change)}) == 3
    division = divide([change], hunk(change, 0))
    for left in (division.rest, division.without):
        with pytest.raises(UsageError, match="has no hunk"):
            divide(left, hunk(change, 0))


@pytest.mark.parametrize(
    "sides",
    [
        (None, b"a\n"),
        (b"a\n", None),
        (b"\0a\n", b"\0b\n"),
        (b"a\nb\n", codecs.BOM_UTF8 + b"a\nc\n"),
    ],
)
def test_some_files_go_only_by_path(sides):
    assert hunks_of(FileChange("a", *sides)) == []


def test_the_executable_bit_goes_with_the_last_hunk():
    change = FileChange("a", b"a\nb\nc\n", b"1\nb\n2\n", False, True)
    division = divide([change], hunk(change, 0))
    assert division.part[0].executable is None
    assert divide(division.rest, hunk(change, 1)).part[0].executable is True


def test_a_folder_selects_only_what_is_inside_it():
    changes = [FileChange(path, None, b"") for path in ("src/a", "src/b/c", "src2/a")]
    assert paths(divide(changes, Selection(["src"])).part) == ["src/a", "src/b/c"]
    with pytest.raises(UsageError, match=r"sr is not part of the waiting change.*src/a"):
        divide(changes, Selection(["sr"]))
    with pytest.raises(UsageError, match="No file or hunk"):
        divide(changes, Selection())


@pytest.mark.parametrize("named", ["old.py", "new.py"])
def test_a_move_is_taken_with_both_halves(named):
    changes = [
        FileChange("new.py", None, b"a\nb\nc2\n"),
        FileChange("old.py", b"a\nb\nc\n", None),
        FileChange("other.py", None, b"z\n"),
    ]
    assert paths(divide(changes, Selection([named])).part) == ["new.py", "old.py"]


def test_equal_files_that_move_are_told_apart_by_name():
    sides = {"a/x/i": (b"", None), "a/y/i": (b"", None), "b/y/i": (None, b""), "b/x/i": (None, b"")}
    changes = [FileChange(path, *each) for path, each in sides.items()]
    assert moves_in(changes) == {"a/x/i": "b/x/i", "a/y/i": "b/y/i"}


def test_a_folder_comes_with_the_deletion_of_the_file_that_had_its_name():
    changes = [
        FileChange("a", b"1", None),
        FileChange("a/b", None, b"2"),
        FileChange("c", b"", b"3"),
    ]
    assert paths(divide(changes, Selection(["a/b"])).part) == ["a", "a/b"]
