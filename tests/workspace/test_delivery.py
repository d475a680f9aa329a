import errno
import itertools
import os
import shutil

import pytest

from stepstack.core.changes import FileChange
from stepstack.core.errors import DeliveryError, StaleDelivery
from stepstack.workspace.delivery import deliver_to_disk, recover
from stepstack.workspace.workspace import Workspace
from tests.support.projects import read_project, write_project

BEFORE = {"a.py": b"1", "old/run.sh": b"echo\n", "tool": b"t"}
AFTER = {"a.py": b"2", "new/deep/go.sh": b"echo\n", "tool/main": b"m"}
CHANGES = [FileChange(path, BEFORE.get(path), AFTER.get(path)) for path in sorted(BEFORE | AFTER)]
UNDO = [change.reversed() for change in CHANGES]


@pytest.fixture
def root(tmp_path):
    return fresh(tmp_path / "project")


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


def fresh(root):
    shutil.rmtree(root, ignore_errors=True)
    write_project(root, BEFORE)
    (root / "a.py").chmod(0o640)
    (root / "old/run.sh").chmod(0o750)
    (root / "tool").chmod(0o700)
    return root


def everything(root):
    return {
        path.relative_to(root): path.is_dir() or (path.read_bytes(), path.stat().st_mode)
        for path in root.rglob("*")
    }


def fail_at(monkeypatch, nth, failure):
    """Counts every operation that a delivery makes on the disk."""
    count = itertools.count()

    def failing(operation):
        return lambda *a, **k: failure() if next(count) == nth else operation(*a, **k)

    for name in ("replace", "link", "unlink", "mkdir", "rmdir", "chmod"):
        monkeypatch.setattr(os, name, failing(getattr(os, name)))
    monkeypatch.setattr(os, "fsync", failing(lambda handle: None))


def test_delivery_keeps_modes_and_undo_restores_everything(root, state):
    before = everything(root)
    deliver_to_disk(root, CHANGES, state)
    assert read_project(root) == AFTER
    assert not (root / "old").exists()
    assert [(root / p).stat().st_mode & 0o777 for p in ("a.py", "new/deep/go.sh")] == [0o640, 0o750]
    deliver_to_disk(root, UNDO, state)
    assert everything(root) == before
    assert recover(root, state) is None


def test_a_file_that_is_moved_and_edited_keeps_its_mode(root, state):
    moved = [FileChange("old/run.sh", b"echo\n", None), FileChange("go", None, b"echo\nmore\n")]
    deliver_to_disk(root, moved, state)
    assert (root / "go").stat().st_mode & 0o777 == 0o750


def test_undo_removes_our_folders_and_keeps_the_users(root, state):
    (root / "mine").mkdir()
    changes = [FileChange("mine/ours/m.py", None, b"")]
    deliver_to_disk(root, changes, state)
    write_project(root, {"mine/ours/__pycache__/m.cpython-311.pyc": ""})
    deliver_to_disk(root, [changes[0].reversed()], state)
    assert list((root / "mine").iterdir()) == []


def test_a_link_stays_a_link(root, state):
    (root / "link.py").symlink_to("a.py")
    deliver_to_disk(root, [FileChange("link.py", b"1", b"2")], state)
    assert (root / "link.py").is_symlink()
    assert (root / "a.py").read_bytes() == b"2"


@pytest.mark.parametrize("path", ["out/x", "../x", ".git/config"])
def test_paths_that_are_not_the_projects_are_refused(root, state, tmp_path, path):
    (root / "out").symlink_to(tmp_path)
    with pytest.raises(DeliveryError):
        deliver_to_disk(root, [FileChange(path, None, b"x")], state)
    assert not (root / path).exists()


@pytest.mark.parametrize("meanwhile", [{"a.py": "typed"}, {"new/deep/go.sh": "made"}])
def test_a_stale_delivery_changes_nothing(root, state, meanwhile):
    before = everything(write_project(root, meanwhile))
    with pytest.raises(StaleDelivery, match=next(iter(meanwhile))):
        deliver_to_disk(root, CHANGES, state)
    assert everything(root) == before


def test_an_error_at_any_point_leaves_all_or_nothing(root, state):
    def full_disk():
        raise OSError(errno.ENOSPC, "No space left on device")

    before, refused = everything(root), 0
    for nth in range(60):
        fresh(root)
        with pytest.MonkeyPatch.context() as patch:
            fail_at(patch, nth, full_disk)
            try:
                deliver_to_disk(root, CHANGES, state)
            except DeliveryError as error:
                assert "No space left" in str(error)
                assert everything(root) == before
                refused += 1
                continue
        recover(root, state)
        assert read_project(root) == AFTER
    assert 10 < refused < 60


def killed_at(nth, root, state):
    child = os.fork()
    if child == 0:
        try:
            fail_at(pytest.MonkeyPatch(), nth, lambda: os._exit(9))
            deliver_to_disk(root, CHANGES, state)
        finally:
            os._exit(0)
    return os.waitpid(child, 0)[1] != 0


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_any_point_is_recovered(root, state):
    before, messages = everything(root), set()
    for nth in itertools.count():
        if not killed_at(nth, fresh(root), state):
            break
        messages.add(recover(root, state))
        assert everything(root) == before or read_project(root) == AFTER
    assert len(messages) == 3  # Not begun, rolled back, completed.


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_recovery_keeps_what_was_edited_after_the_kill(root, state):
    for nth in itertools.count():
        recover(root, state)
        assert killed_at(nth, fresh(root), state)
        if (root / "a.py").read_bytes() == b"2":
            break
    write_project(root, {"a.py": "mine"})
    assert "a.py" in recover(root, state)
    assert read_project(root) == BEFORE | {"a.py": b"mine"}


def test_a_record_from_a_newer_version_is_not_guessed_at(root, state):
    write_project(state, {"delivery.json": '{"version": 99}'})
    with pytest.raises(DeliveryError, match="newer"):
        recover(root, state)


def test_another_run_does_not_see_the_temporary_files(root, state, monkeypatch):
    seen = set()

    def replace(source, target, replace=os.replace):
        snapshot = Workspace(root).snapshot()
        seen.update(snapshot.paths, snapshot.listing.ignored)
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace)
    deliver_to_disk(root, CHANGES, state)
    assert seen == BEFORE.keys() | AFTER.keys()
