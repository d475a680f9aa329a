import sys
from contextlib import ExitStack

import pytest

from tests.checks.bench import Bench


@pytest.fixture(autouse=True)
def bare_pytest(monkeypatch):
    """Our own plugins would double the time that each project's pytest takes to start."""
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")


@pytest.fixture
def bench(tmp_path):
    """Makes a project from its files, with a checker for it."""
    with ExitStack() as stack:

        def make(files, **settings):
            made = Bench(tmp_path, files, **{"python": sys.executable, **settings})
            stack.callback(made.close)
            return made

        yield make
