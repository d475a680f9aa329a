"""What every kind of task has in common."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from stepstack.app.project import Project
from stepstack.core.cancel import CancelToken
from stepstack.sandbox.process import Result
from tests.support.projects import write_project

PYTEST = (
    sys.executable,
    "-m",
    "pytest",
    "-q",
    "--tb=short",
    "--no-header",
    "-p",
    "no:cacheprovider",
)
TEST_SECONDS = 60
PLANTING_SECONDS = 20
AIDER_SUBSET = 12
FIX_REQUEST = "Some tests fail. Fix the code so that the tests pass."


@dataclass(frozen=True)
class Task:
    name: str
    request: str
    files: Mapping[str, str]
    """Written over the source, if there is one."""
    source: Path | None = None
    hidden: Mapping[str, str] = field(default_factory=dict)
    """Tests that only score."""

    @property
    def faulty_file(self) -> str:
        return next(iter(self.files))

    def write(self, folder: Path) -> Path:
        if self.source:
            shutil.copytree(self.source, folder)
        return write_project(folder, self.files)

    def has_failing_tests(self) -> bool:
        """Whether the tests load and end, and some fail."""
        with tempfile.TemporaryDirectory() as scratch:
            result = run_tests(self.write(Path(scratch, "p")), seconds=PLANTING_SECONDS)
        return result.status == 1 and not result.timed_out and " failed" in result.output


def run_tests(folder: Path, *options: str, seconds: float = TEST_SECONDS) -> Result:
    """Plain pytest, in the sandbox because a model wrote the code."""
    project, cancel = Project(folder, {"python": sys.executable}), CancelToken()
    try:
        with project.sandbox.checkout(project.workspace.snapshot(), cancel) as copy:
            return copy.run([*PYTEST, *options], timeout=seconds, cancel=cancel)
    finally:
        project.close()


def passes(result: Result) -> bool:
    return result.status == 0 and not result.timed_out and " passed" in result.output


def fetch_wheel(requirement: str, folder: Path) -> Path:
    if not folder.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"]
        subprocess.run([*pip, f"{folder}.part", requirement], check=True)
        os.replace(f"{folder}.part", folder)
    return folder
