import sys
from dataclasses import replace

import pytest

from stepstack.core.cancel import CancelToken
from stepstack.core.settings import Folders, Settings
from stepstack.sandbox.sandbox import Sandbox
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
