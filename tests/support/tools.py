"""Finds the programs that tests drive."""

import os
import shutil
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]


def require(program):
    """The program's path. Without it the test is skipped, except in CI, where it fails."""
    installed = os.environ.get("STEPSTACK_TEST_TOOLS", str(REPOSITORY / ".tools" / "bin"))
    found = shutil.which(program, path=installed) or shutil.which(program)
    if found:
        return found
    message = f"{program} is not installed; `python dev.py test` installs it where it can"
    if os.environ.get("CI") == "true":
        pytest.fail(message)
    pytest.skip(message)
