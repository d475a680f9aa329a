"""Unsaved text is read and written through the editor, and no byte of the user's is lost."""

import os

import pytest
from acp import RequestError

from tests.acp.editor import Editor
from tests.support.endpoint import tool, tools
from tests.support.projects import read_project
from tests.support.scenario import CALC

TEXT = "one\n\n\n\n\ntwo\n"
FILES = {"a.txt": TEXT, "b.txt": TEXT}


def edit(path, old="one", new="1"):
    return tool("edit", path=path, old=old, new=new)


def finish(*calls):
    return tools(*calls, tool("answer"))


def test_unsaved_text_is_what_the_model_reads_and_what_the_checks_run_on(session, agent):
    replies = [tool("read", path="calc.py"), finish(edit("calc.py", "a - b", "a + b"))]
    editor = session(replies)
    unsaved = CALC.replace("a * 2", "a * 5")
    editor.buffers[str(editor.root / "calc.py")] = unsaved
    editor.saves = False
    editor.prompt("Fix it", choose=["Accept"])
    assert "a * 5" in agent.endpoint.results(1)[0]
    # The test that the unsaved text breaks is not blamed on the change.
    assert "1 test passed" in editor.said() and "Not saved yet: calc.py" in editor.said()
    assert editor.buffers[str(editor.root / "calc.py")] == unsaved.replace("a - b", "a + b")
    assert (editor.root / "calc.py").read_text() == CALC
    editor.prompt("/undo")
    assert editor.buffers[str(editor.root / "calc.py")] == unsaved


@pytest.mark.parametrize(
    ("typed", "result"),
    [(TEXT + "three\n", "1\n\n\n\n\ntwo\nthree\n"), ("uno" + TEXT[3:], "uno" + TEXT[3:])],
)
def test_typing_during_the_review_is_merged_or_left_alone(session, typed, result):
    editor = session([finish(edit("a.txt"))], FILES)
    file = str(editor.root / "a.txt")
    editor.saves = False
    editor.prompt("Use a digit", choose=[lambda: editor.buffers.update({file: typed}) or "Accept"])
    assert editor.buffers[file] == result
    assert ("same lines" in editor.said()) == (typed == result)


def test_typing_between_two_writes_is_kept(session):
    editor = session([finish(edit("a.txt"), edit("b.txt"))], FILES)

    def type_once(_path, _text):
        editor.on_write = None
        editor.buffers[str(editor.root / "b.txt")] = TEXT + "three\n"

    editor.on_write = type_once
    editor.prompt("Use digits", choose=["Accept"])
    changed = TEXT.replace("one", "1").encode()
    assert read_project(editor.root) == {"a.txt": changed, "b.txt": changed + b"three\n"}


def test_encodings_and_line_ends_are_kept(session):
    files = {
        "dos.txt": b"one\r\ntwo\r\n",
        "mixed.txt": b"one\r\ntwo\nthree\r\n",
        "bom.txt": b"\xef\xbb\xbfone\n",
        "latin.txt": b"one caf\xe9\n",
        "wide.txt": "one\n".encode("utf-16"),
    }
    editor = session([finish(*map(edit, files))], files)
    editor.prompt("Use digits", choose=["Accept"])
    expected = {path: data.replace(b"one", b"1") for path, data in files.items()}
    assert read_project(editor.root) == expected | {"wide.txt": "1\n".encode("utf-16")}
    assert "dos.txt" in editor.written


def test_moves_deletions_and_new_files_arrive_and_can_be_undone(session):
    files = FILES | {"logo.png": b"\x89PNG\0", "go.sh": "echo\n"}
    calls = [
        tool("move", path="a.txt", to="docs/a.txt"),
        tool("move", path="go.sh", to="run.sh"),
        tool("delete", path="logo.png"),
        tool("write", path="empty.txt", content=""),
    ]
    editor = session([finish(*calls)], files)
    (editor.root / "go.sh").chmod(0o755)
    before = read_project(editor.root)
    editor.buffers[str(editor.root / "a.txt")] = "unsaved\n"
    editor.prompt("Tidy up", choose=["Accept"])
    moved = {"docs/a.txt": b"unsaved\n", "run.sh": b"echo\n", "empty.txt": b""}
    assert read_project(editor.root) == moved | {"b.txt": TEXT.encode()}
    assert os.access(editor.root / "run.sh", os.X_OK)
    assert "logo.png is deleted and is a binary file." in str(editor.asked)
    editor.prompt("/undo")
    assert read_project(editor.root) == before | {"a.txt": b"unsaved\n"}


def test_a_new_file_is_on_disk_although_the_editor_does_not_save(session):
    editor = session([finish(tool("write", path="new.txt", content="new\n"))], FILES)
    editor.saves = False
    editor.prompt("Add a file", choose=["Accept"])
    assert (editor.root / "new.txt").read_text() == "new\n" and editor.written == ["new.txt"]


def test_a_write_that_fails_half_way_is_taken_back(session):
    files = {"b.txt": TEXT.replace("\n", "\r\n"), "c.txt": TEXT, "gone.txt": "x\n"}
    new, gone = tool("write", path="a.txt", content="new\n"), tool("delete", path="gone.txt")
    editor = session([finish(edit("b.txt"), edit("c.txt"), new, gone)], files)
    before = read_project(editor.root)

    def fail(path, text):
        if path.name == "c.txt" and text.startswith("1"):
            path.write_text(text[:3])
            raise RequestError(-32603, "The disk is full")

    editor.on_write = fail
    editor.prompt("Use digits", choose=["Accept"])
    assert "did not write c.txt (The disk is full)" in editor.said()
    assert read_project(editor.root) == before
    editor.on_write = lambda _path, text: text + "formatted\n"
    editor.prompt("/accept")
    assert sorted(read_project(editor.root)) == ["a.txt", "b.txt", "c.txt"]
    assert "Changed again in the editor after the checks" in editor.said()


def test_a_buffer_that_is_behind_the_disk_does_not_hide_it(session):
    editor = session([tool("read", path="a.txt"), "Read.", finish(edit("a.txt"))], FILES)
    editor.prompt("Read it")
    editor.buffers[str(editor.root / "a.txt")] = TEXT
    (editor.root / "a.txt").write_text(TEXT + "pulled\n")
    editor.prompt("Use a digit", choose=["Accept"])
    assert (editor.root / "a.txt").read_text() == TEXT.replace("one", "1") + "pulled\n"


def test_an_editor_without_file_methods_gets_the_change_on_disk(session, request):
    editor = Editor(files=False)
    request.addfinalizer(editor.close)
    session([finish(edit("a.txt"))], FILES, editor=editor)
    editor.buffers[str(editor.root / "a.txt")] = "cannot be seen\n"
    editor.prompt("Use a digit", choose=["Accept"])
    assert (editor.root / "a.txt").read_text() == TEXT.replace("one", "1") and not editor.written
