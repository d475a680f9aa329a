import pytest

from stepstack.core.changes import FileChange
from stepstack.workspace.workspace import Workspace
from tests.support.projects import write_project


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_buffer_takes_the_encoding_of_its_file(tmp_path, encoding):
    workspace = Workspace(write_project(tmp_path, {"a": "café\r\n".encode(encoding)}))
    workspace.set_buffer("a", "thé\r\n")
    typed = workspace.snapshot()
    assert typed.read("a") == "thé\r\n".encode(encoding)
    write_project(tmp_path, {"a": typed.read("a")})
    workspace.set_buffer("a", None)
    saved = workspace.snapshot()
    assert (saved.differing(typed), saved.digest) == (set(), typed.digest)


def test_buffers_of_new_and_ignored_files(tmp_path):
    workspace = Workspace(write_project(tmp_path, {".gitignore": "*.log"}))
    workspace.set_buffer("new.py", "x")
    workspace.set_buffer("a.log", "y")
    tree = workspace.snapshot()
    assert set(tree.paths) == {".gitignore", "new.py"}
    assert not tree.visible("a.log")


def test_a_delivered_edit_shows_until_the_disk_or_a_buffer_changes(tmp_path):
    workspace = Workspace(write_project(tmp_path, dict.fromkeys("abcd", "old")))
    workspace.set_buffer("c", "old")
    workspace.remember([FileChange(p, b"old", None if p == "d" else b"new") for p in "abcd"])
    assert list(map(workspace.snapshot().read, "abcd")) == [b"new", b"new", b"new", None]
    write_project(tmp_path, {"a": "saved"})
    workspace.set_buffer("b", "typed")
    workspace.set_buffer("c", None)
    assert list(map(workspace.snapshot().read, "abc")) == [b"saved", b"typed", b"old"]


def test_a_created_file_is_empty_on_disk_until_saved(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.remember([FileChange("a", None, b"new")])
    write_project(tmp_path, {"a": ""})
    assert workspace.snapshot().read("a") == b"new"


def test_typing_that_overtook_a_delivery_wins(tmp_path):
    workspace = Workspace(write_project(tmp_path, {"a": "old"}))
    workspace.set_buffer("a", "new, and more")
    workspace.remember([FileChange("a", b"old", b"new")])
    assert workspace.snapshot().read("a") == b"new, and more"
