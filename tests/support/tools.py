"""Finds the programs that tests drive."""

import os
import shutil
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]


def require(program):
    """The program's path. Without it the test is skipped, except in CI, where it fails."""
    folders = [
        REPOSITORY / ".tools" / name
        for name in ("bin", "checks/bin", "npm/node_modules/.bin", "clangd/clangd/data/bin")
    ]
    installed = os.environ.get("STEPSTACK_TEST_TOOLS", os.pathsep.join(map(str, folders)))
    found = shutil.which(program, path=installed) or shutil.which(program)
    if found:
        return found
    message = f"{program} is not installed; `python dev.py test` installs it where it can"
    if os.environ.get("CI") == "true":
        pytest.fail(message)
    pytest.skip(message)
