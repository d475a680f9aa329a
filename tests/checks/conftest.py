import os
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.checks.bench import Bench
from tests.support.tools import require


@pytest.fixture(autouse=True)
def bare_pytest(monkeypatch):
    """Our own plugins would double the time that each project's pytest takes to start."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


@pytest.fixture
def bench(tmp_path):
    """Makes a project from its files, with a checker for it."""
    with ExitStack() as stack:

        def make(files, folder=tmp_path, **settings):
            made = Bench(folder, files, **{"python": sys.executable, **settings})
            stack.callback(made.close)
            return made

        yield make


@pytest.fixture
def on_path(monkeypatch):
    """Puts the named programs on the PATH."""

    def add(*programs):
        for program in programs:
            monkeypatch.setenv("PATH", os.path.dirname(require(program)), prepend=os.pathsep)

    return add


@pytest.fixture
def npm_tools(tmp_path, on_path):
    """Lets a project and its copy find the real tools above them, so that neither holds any."""
    on_path("node", "vitest")
    (tmp_path / "node_modules").symlink_to(Path(require("vitest")).parent.parent)
    (tmp_path / "project" / "node_modules").mkdir(parents=True)
