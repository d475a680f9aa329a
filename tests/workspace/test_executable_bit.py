import stat
import subprocess

import pytest

from stepstack.core.changes import unified_diff
from stepstack.workspace.delivery import deliver_to_disk
from stepstack.workspace.merge import rebase
from stepstack.workspace.workspace import Workspace
from tests.support.projects import read_project, write_project
from tests.support.tools import require

FILES = {"on": b"1\n", "off": b"\0binary", "text": b"a\n"}
CONTENTS = {**FILES, "text": b"b\n", "new": b"2\n", "script": b"#!/bin/sh\n"}
BITS = {"on": True, "off": False, "new": True, "script": False}


@pytest.fixture
def root(tmp_path):
    root = write_project(tmp_path / "project", FILES)
    for name, mode in {"on": 0o640, "off": 0o744, "text": 0o644}.items():
        (root / name).chmod(mode)
    return root


def modes_in(root):
    return {file.name: stat.S_IMODE(file.stat().st_mode) for file in root.iterdir()}


def executables_in(root):
    return {name for name, mode in modes_in(root).items() if mode & stat.S_IXUSR}


def edited(root):
    return Workspace(root).snapshot().with_changes(CONTENTS, BITS)


def test_it_is_delivered_and_undone(root, tmp_path):
    before, tree = modes_in(root), edited(root)
    digest, changes = tree.digest, tree.changes()
    deliver_to_disk(root, changes, tmp_path / "state")
    assert (executables_in(root), modes_in(root)["on"]) == ({"on", "new"}, 0o750)
    assert Workspace(root).snapshot().digest == digest
    undone = rebase([change.reversed() for change in changes], Workspace(root).snapshot())
    deliver_to_disk(root, undone.tree.changes(), tmp_path / "state")
    assert (modes_in(root), read_project(root)) == (before, FILES)


def test_a_change_of_mode_alone_is_another_tree(root):
    base = Workspace(root).snapshot()
    tree = base.with_changes({"on": b"1\n"}, {"on": True})
    assert (tree.differing(base), tree.digest == base.digest) == ({"on"}, False)
    assert tree.with_changes({"on": b"2"}).is_executable("on")
    assert tree.with_changes({"on": b"1\n"}, {"on": False}) is base


def test_it_merges_with_the_users_edit(root):
    changes = edited(root).changes()
    write_project(root, {"off": b"\0theirs"})
    merged = rebase(changes, Workspace(root).snapshot())
    assert (merged.conflicts, merged.tree.read("off")) == ((), b"\0theirs")
    assert merged.tree.executables == BITS


def test_git_applies_the_diff(root):
    patch = unified_diff(edited(root).changes(), exact=True)
    subprocess.run([require("git"), "apply"], input=patch.encode(), cwd=root, check=True)
    assert (read_project(root), executables_in(root)) == (CONTENTS, {"on", "new"})
