import os
import stat
import sys
from contextlib import nullcontext
from dataclasses import replace
from types import SimpleNamespace

import pytest

from stepstack.core.cancel import CancelToken
from stepstack.core.settings import Folders, Settings
from stepstack.sandbox.commands.runner import Command
from stepstack.sandbox.sandbox import Sandbox
from stepstack.workspace.disk import reading
from stepstack.workspace.workspace import Workspace
from tests.support.projects import write_project


class Bench:
    """A project, and commands in its copy."""

    def __init__(self, root, settings):
        self.root, self.settings = write_project(root, {}), settings

    def write(self, files):
        write_project(self.root, files)

    def configure(self, **values):
        self.settings = replace(self.settings, **values)

    def checkout(self, changes=None, cancel=None):
        tree = Workspace(self.root).snapshot().with_changes(changes or {})
        return Sandbox(self.root, self.settings).checkout(tree, cancel or CancelToken())

    def run(self, command, changes=None, **options):
        with self.checkout(changes) as copy:
            return copy.run(command, **{"timeout": 60, "cancel": CancelToken(), **options})

    def output(self, command, changes=None, **options):
        result = self.run(command, changes, **options)
        assert result.status == 0, result.output
        return result.output.strip()


@pytest.fixture
def settings(tmp_path):
    home = tmp_path / "stepstack"
    return Settings(Folders(home / "config", home / "state", home / "cache"))


@pytest.fixture
def plain(tmp_path, settings):
    return Bench(tmp_path / "my project", replace(settings, sandbox=False, python=sys.executable))


@pytest.fixture
def confined(tmp_path, settings, bubblewrap):
    bench = Bench(tmp_path / "my project", replace(settings, python=sys.executable))
    sandbox = Sandbox(bench.root, bench.settings)
    if not sandbox.confined:
        pytest.skip(sandbox.describe()[0].found)
    return bench


@pytest.fixture(params=["plain", "confined"])
def bench(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def junctions(monkeypatch):
    """Makes links that Python reports as it does junctions: as folders, with a reparse tag."""
    made, lstat, scandir = set(), os.lstat, os.scandir

    def junction_lstat(path, **options):
        if os.fspath(path) not in made:
            return lstat(path, **options)
        return SimpleNamespace(st_mode=stat.S_IFDIR, st_reparse_tag=0xA0000003)

    def as_reported(item):
        if item.path not in made:
            return item
        answers = {"is_dir": lambda **_: True, "is_symlink": lambda: False}
        return SimpleNamespace(name=item.name, path=item.path, **answers)

    def junction_scandir(path):
        if not any(os.path.dirname(link) == str(path).rstrip("/") for link in made):
            return scandir(path)
        return nullcontext([as_reported(item) for item in scandir(path)])

    def make(link, target):
        link.symlink_to(target)
        made.add(str(link))

    monkeypatch.setattr(reading, "HAS_JUNCTIONS", True)
    monkeypatch.setattr(os, "lstat", junction_lstat)
    monkeypatch.setattr(os, "scandir", junction_scandir)
    # Unlike the rest of Python, `realpath` follows junctions.
    monkeypatch.setattr(os.path, "realpath", lambda path, **_: _resolved(path, made))
    return make


def _resolved(path, links, realpath=os.path.realpath):
    return realpath(os.readlink(path) if os.fspath(path) in links else path)


class Shell:
    """One run's commands, each on the tree that the one before left."""

    def __init__(self, bench, run="run"):
        self.sandbox, self.name = Sandbox(bench.root, bench.settings), run
        self.tree = Workspace(bench.root).snapshot()

    def edit(self, contents):
        self.tree = self.tree.with_changes(contents)

    def run(self, text, cancel=None, **options):
        command = Command(text, self.name, 120, **options)
        outcome = self.sandbox.run_command(self.tree, command, cancel or CancelToken())
        if command.keep:
            found = outcome.changes
            self.tree = self.tree.with_changes(found.contents, found.executables)
            self.tree = self.tree.with_layer(outcome.layer)
        return outcome

    def succeeded(self, text, **options):
        outcome = self.run(text, **options)
        assert outcome.result.status == 0, outcome.result.output
        return outcome

    def changes(self, text, **options):
        return self.succeeded(text, **options).changes

    def output(self, text, **options):
        return self.succeeded(text, **options).result.output.strip()

    def checked(self, command, tree=None):
        """The output of a command in the checks' copy."""
        with self.sandbox.checkout(tree or self.tree, CancelToken()) as copy:
            return copy.run(command, timeout=120, cancel=CancelToken()).output.strip()
