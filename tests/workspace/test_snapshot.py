import os

import pytest

from stepstack.core.changes import FileChange
from stepstack.core.errors import InvalidReply, UsageError
from stepstack.workspace.disk import listing, reading, scan
from stepstack.workspace.paths import project_key
from stepstack.workspace.workspace import Workspace
from tests.support.projects import write_project


def snapshot_of(folder, files):
    return Workspace(write_project(folder, files)).snapshot()


@pytest.fixture
def long_ago(monkeypatch):
    """As if the files had been written well before the scan."""
    monkeypatch.setattr(scan, "is_just_written", lambda status: False)


def test_edits_lie_over_the_disk(tmp_path):
    base = snapshot_of(tmp_path, {"a": "1", "b": "2", "c": "3"})
    tree = base.with_changes({"a": b"10", "b": None}).with_changes({"d/e": b"4", "c": b"3"})
    assert sorted(tree.paths) == ["a", "c", "d/e"]
    assert (len(tree.paths), "b" in tree.paths, tree.size("a")) == (3, False, 2)
    assert tree.base is base
    assert tree.changes() == (
        FileChange("a", b"1", b"10"),
        FileChange("b", b"2", None),
        FileChange("d/e", None, b"4"),
    )
    assert tree.differing(base) == {"a", "b", "d/e"}
    assert tree.with_changes({"a": b"1", "b": b"2", "d/e": None}).digest == base.digest


def test_a_read_is_repeatable(tmp_path):
    base = snapshot_of(tmp_path, {"a": "old"})
    assert base.read("a") == b"old"
    write_project(tmp_path, {"a": "new", "later": "x"})
    tree = base.with_changes({"b": b""})
    assert (tree.read("a"), tree.peek("a"), tree.read("later")) == (b"old", b"old", None)


def test_a_file_changed_before_its_first_read_is_seen_to_differ(tmp_path, long_ago):
    workspace = Workspace(write_project(tmp_path, {"a": "old"}))
    before = workspace.snapshot()
    write_project(tmp_path, {"a": "newer"})
    assert workspace.snapshot().differing(before) == {"a"}


def test_a_version_seen_in_passing_is_not_forgotten(tmp_path, long_ago):
    workspace = Workspace(write_project(tmp_path, {"a": "one"}))
    before = workspace.snapshot()
    assert before.digest
    write_project(tmp_path, {"a": "passing"})
    assert before.peek("a") == b"passing"
    write_project(tmp_path, {"a": "one"})
    assert workspace.snapshot().differing(before) == {"a"}


def test_writes_within_one_clock_tick_are_told_apart(tmp_path, monkeypatch):
    monkeypatch.setattr(scan, "is_just_written", lambda status: True)
    for module in (scan, reading):
        monkeypatch.setattr(module, "signature", lambda status: status.st_size)
    workspace = Workspace(write_project(tmp_path, {"a": "1"}))
    before = workspace.snapshot()
    write_project(tmp_path, {"a": "2"})
    after = workspace.snapshot()
    assert after.differing(before) == {"a"}
    assert after.stamp("a") != before.stamp("a")


@pytest.mark.parametrize("content", [b"new", b"x" * (listing.LARGEST_HASHED - 1)], ids=len)
def test_the_digest_names_the_content(tmp_path, content):
    edited = snapshot_of(tmp_path / "p", {"a": "1", "b": "2"}).with_changes(
        {"a": content, "b": None}
    )
    assert edited.digest == snapshot_of(tmp_path / "q", {"a": content}).digest
    assert edited.digest != snapshot_of(tmp_path / "r", {"b": content}).digest


def test_the_digest_notices_a_script_becoming_executable(tmp_path):
    before = snapshot_of(tmp_path, {"run": "x"}).digest
    (tmp_path / "run").chmod(0o755)
    assert snapshot_of(tmp_path, {}).digest != before


def test_ignored_and_secret_files_can_be_read_but_not_shown(tmp_path):
    files = {".gitignore": "out/\n", "out/a": "1", ".env": "A=1", ".env.example": "A=", "k.PEM": ""}
    write_project(tmp_path, files | {"env/pyvenv.cfg": "", "web/node_modules/m.js": ""})
    (tmp_path / "notes.txt").symlink_to(".env")
    tree = Workspace(tmp_path).snapshot()
    assert set(tree.paths) == {".gitignore", ".env", ".env.example", "k.PEM"}
    assert tree.read("out/a") == b"1"
    hidden = ["out/a", "out/b", ".env", "./.env", "k.PEM", "notes.txt", "env/x", "../x", ".git/x"]
    assert [path for path in hidden if tree.visible(path)] == []
    assert tree.visible(".env.example")
    assert tree.visible("not/yet.py")
    assert not tree.with_changes({"out/a": b"12"}).visible("out/a")


@pytest.fixture
def linked(tmp_path):
    root = write_project(tmp_path / "project", {"src/a.py": "a", ".git/config": ""})
    write_project(tmp_path, {"outside/x": "x"})
    links = {"lib": "src", "b.py": "src/a.py", "out": "../outside", "git": ".git", "loop": "loop"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    os.mkfifo(root / "pipe")
    return Workspace(root).snapshot()


@pytest.mark.parametrize("path", ["./src//a.py", "src\\a.py", "lib/a.py", "b.py", "x/../src/a.py"])
def test_resolve_finds_the_real_file(linked, path):
    assert linked.resolve(path) == "src/a.py"
    assert linked.resolve(str(linked.root / "src/a.py")) == "src/a.py"


@pytest.mark.parametrize(
    "path",
    [
        *("", ".", "src", "new/", "../x", "/etc/hosts", "~/x", "C:\\x", "out/x", "out/new"),
        *(".git/config", ".GIT/x", "a/.git/x", "git/config", "src/a.py/x", "loop", "pipe"),
        *("a\0b", "a\nb", "a\ud800", pytest.param("n" * 300, id="long")),
    ],
    ids=ascii,
)
def test_resolve_refuses(linked, path):
    with pytest.raises(InvalidReply):
        linked.resolve(path)


def test_reads_stay_inside(linked):
    assert list(linked.paths) == ["src/a.py"]
    assert linked.with_changes({"src/a.py": b"new"}).read("b.py") == b"new"
    assert [linked.read(path) for path in ("out/x", "../outside/x", "pipe", "a\0")] == [None] * 4


@pytest.mark.parametrize(("limit", "value"), [("MAX_FILES", 5), ("MAX_BYTES", 5)])
def test_a_tree_over_the_limit_is_refused(tmp_path, monkeypatch, limit, value):
    monkeypatch.setattr(scan, limit, value)
    workspace = Workspace(write_project(tmp_path, {f"data/{n}": "x" for n in range(6)}))
    with pytest.raises(UsageError, match=r"in data\..*\.gitignore"):
        workspace.snapshot()
    write_project(tmp_path, {".gitignore": "data"})
    assert list(workspace.snapshot().paths) == [".gitignore"]


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(UsageError, match="nowhere"):
        Workspace(tmp_path / "nowhere").snapshot()


def test_a_lone_file_keeps_its_neighbours_out(tmp_path):
    tree = Workspace(write_project(tmp_path, {"a.py": "", "b.py": "b"}), only=["a.py"]).snapshot()
    assert (list(tree.paths), tree.read("b.py")) == (["a.py"], None)
    with pytest.raises(InvalidReply):
        tree.resolve("b.py")


def test_projects_of_one_name_have_different_keys(tmp_path):
    assert project_key(tmp_path / "a/my app") != project_key(tmp_path / "b/my app")
    assert project_key(tmp_path / "a/../b") == project_key(tmp_path / "b")
