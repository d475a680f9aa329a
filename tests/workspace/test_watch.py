import ctypes
import errno
import random
import shutil
import sys
from contextlib import closing
from pathlib import Path

import pytest

from stepstack.workspace.disk import watch
from stepstack.workspace.workspace import Workspace
from tests.support.projects import write_project

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="watches are used on Linux")


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "_is_local", lambda root: True)
    with closing(Workspace(write_project(tmp_path, {"a/x": "", "b/y": ""}), watch=True)) as opened:
        yield opened


def contents(workspace):
    tree = workspace.snapshot()
    return {path: tree.peek(path) for path in tree.paths}


def test_a_quiet_project_is_not_scanned_again(workspace):
    assert workspace.snapshot().listing is workspace.snapshot().listing


def test_a_snapshot_right_after_any_write_is_current(workspace, tmp_path):
    rng = random.Random(7)
    for turn in range(400):
        folder = tmp_path / rng.choice(["a", "b", "a/c"])
        folder.mkdir(parents=True, exist_ok=True)
        file = folder / rng.choice("xyz")
        match rng.randrange(12):
            case 0:
                shutil.rmtree(folder)
            case 1:
                folder.rename(tmp_path / f"moved{turn % 7}-{turn}")
            case 2:
                (folder / ".gitignore").write_text(rng.choice("xyc"))
            case 3:
                file.unlink(missing_ok=True)
            case 4:
                (tmp_path / "draft").write_text(f"{turn:03}")
                (tmp_path / "draft").replace(file)
            case _:
                file.write_text(f"{turn:03}")
        assert contents(workspace) == contents(Workspace(tmp_path))


def test_lost_events_lead_to_a_full_scan(workspace, tmp_path):
    capacity = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    if capacity > 100_000:
        pytest.skip("this kernel's queue is too long to overflow quickly")
    write_project(tmp_path, {"a/z": ""})
    workspace.snapshot()
    for turn in range(capacity + 10):
        (tmp_path / "a" / "xz"[turn % 2]).chmod(0o644)
    write_project(tmp_path, {"b/late": "1"})
    assert contents(workspace)["b/late"] == b"1"


def test_running_out_of_watches(workspace, tmp_path, monkeypatch):
    def exhausted(*_):
        ctypes.set_errno(errno.ENOSPC)
        return -1

    monkeypatch.setattr("watchdog.observers.inotify_c.inotify_add_watch", exhausted)
    workspace.snapshot()
    write_project(tmp_path, {"b/late": "1"})
    assert contents(workspace)["b/late"] == b"1"


def test_a_write_without_an_event_is_found_in_time(workspace, tmp_path_factory, monkeypatch):
    other_name = tmp_path_factory.mktemp("elsewhere") / "x"
    other_name.hardlink_to(workspace.root / "a/x")
    workspace.snapshot()
    other_name.write_text("silent")
    monkeypatch.setattr("stepstack.workspace.workspace.TRUSTED_SECONDS", 0)
    assert workspace.snapshot().size("a/x") == 6
