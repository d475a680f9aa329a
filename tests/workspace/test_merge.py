import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepstack.core.changes import FileChange
from stepstack.workspace.merge import rebase
from stepstack.workspace.workspace import Workspace
from tests.support.projects import write_project

BASE, OURS = b"a\nb\nc\nd\n", b"A\nb\nc\nd\n"
BOM = b"\xef\xbb\xbf"
CONFLICT = object()


def wide(data):
    return data.decode().encode("utf-16")


CASES = {
    "apart": (BASE, OURS, b"a\nb\nc\nD", b"A\nb\nc\nD"),
    "already there": (BASE, OURS, OURS, OURS),
    "same line": (BASE, OURS, b"x\nb\nc\nd\n", CONFLICT),
    "mixed ends": (b"a\r\nb\nc\rd", b"A\r\nb\nc\rd", b"a\r\nb\nc\rD", b"A\r\nb\nc\rD"),
    "converted to CRLF": (BASE, OURS, b"a\r\nb\r\nc\r\nD\r\n", b"A\r\nb\r\nc\r\nD\r\n"),
    "BOM added": (BASE, OURS, BOM + BASE, BOM + OURS),
    "UTF-16": (wide(BASE), wide(OURS), wide(BASE + b"e\n"), wide(OURS + b"e\n")),
    "legacy bytes": (BASE, OURS, BASE + b"\xe9\x81\n", OURS + b"\xe9\x81\n"),
    "each side's bytes": (
        BASE,
        b"\xc3\xa9\nb\nc\nd\n",
        BASE + b"\xe9\n",
        b"\xe9\nb\nc\nd\n\xe9\n",
    ),
    "they deleted": (BASE, OURS, None, CONFLICT),
    "we deleted what they edited": (BASE, None, OURS, CONFLICT),
    "both deleted": (BASE, None, None, None),
    "both created": (None, OURS, BASE, CONFLICT),
    "created and still empty": (None, OURS, b"", OURS),
    "binary": (b"\0" + BASE, b"\0" + OURS, b"\0" + BASE + b"e", CONFLICT),
}


@pytest.mark.parametrize(("base", "ours", "theirs", "expected"), CASES.values(), ids=CASES)
def test_merge(tmp_path, base, ours, theirs, expected):
    onto = Workspace(write_project(tmp_path, {} if theirs is None else {"f": theirs})).snapshot()
    rebased = rebase([FileChange("f", base, ours), FileChange("g", None, b"g")], onto)
    assert rebased.conflicts == (("f",) if expected is CONFLICT else ())
    assert rebased.tree.read("f") == (theirs if expected is CONFLICT else expected)
    assert rebased.tree.read("g") == b"g"


def test_a_folder_in_the_way_is_a_conflict(tmp_path):
    onto = Workspace(write_project(tmp_path, {"f/x": ""})).snapshot()
    assert rebase([FileChange("f", None, b"1")], onto).conflicts == ("f",)


@given(
    ends=st.lists(st.sampled_from([b"\n", b"\r\n", b"\r"]), min_size=9, max_size=9), at=st.data()
)
def test_distant_edits_merge_and_undo_byte_for_byte(tmp_path, ends, at):
    def version(*edited):
        return b"".join(b"%d%s%s" % (n, b"!" * (n in edited), end) for n, end in enumerate(ends))

    ours, theirs = at.draw(
        st.permutations([at.draw(st.integers(0, 3)), at.draw(st.integers(5, 8))])
    )
    change = FileChange("f", version(), version(ours))
    onto = Workspace(tmp_path).snapshot().with_changes({"f": version(theirs)})
    merged = rebase([change], onto).tree
    assert merged.read("f") == version(ours, theirs)
    assert rebase([change.reversed()], merged).tree.read("f") == version(theirs)
