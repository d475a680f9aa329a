import os
import shutil
import subprocess

import pytest

from tests.checks.diagnostics.projects import LANGUAGES
from tests.support.tools import require


def has_rust_analyzer():
    """rustup has a placeholder of this name, which only fails."""
    found = filter(None, (shutil.which("rust-analyzer", path=each) for each in os.get_exec_path()))
    return any(not subprocess.run([f, "--version"], capture_output=True).returncode for f in found)


@pytest.fixture
def served(bench, monkeypatch):
    """Makes one of the sample projects, with its language server first on the PATH."""

    def make(name, files=(), **settings):
        language = LANGUAGES[name]
        for program in language.programs:
            monkeypatch.setenv("PATH", os.path.dirname(require(program)), prepend=os.pathsep)
        if name == "rust-analyzer" and not has_rust_analyzer():
            require("a rust-analyzer that starts")
        return bench({**language.files, **dict(files)}, **{**language.settings, **settings})

    return make
