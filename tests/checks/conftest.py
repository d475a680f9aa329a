import sys
from contextlib import ExitStack

import pytest

from tests.checks.bench import Bench


@pytest.fixture
def bench(tmp_path):
    """Makes a project from its files, with a checker for it."""
    with ExitStack() as stack:

        def make(files, **settings):
            made = Bench(tmp_path, files, **{"python": sys.executable, **settings})
            stack.callback(made.close)
            return made

        yield make
