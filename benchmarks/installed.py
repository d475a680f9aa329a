"""Real projects, installed editable in environments of their own, for the checks' benchmarks."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.sdists import cache_folder, fetch_sdist
from stepstack.app.project import Project


@dataclass(frozen=True)
class Release:
    requirement: str
    layout: str
    source: str
    """The file that gets the planted bug."""
    right: str
    wrong: str
    test_needs: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.requirement.partition("==")[0]


RELEASES = (
    Release(
        "markupsafe==3.0.2",
        "src, setuptools, C extension",
        "src/markupsafe/__init__.py",
        'value = " ".join(value.split())',
        'value = "".join(value.split())',
        ("mypy",),
    ),
    Release(
        "toolz==1.0.0",
        "flat, tests inside the package",
        "toolz/itertoolz.py",
        "d[item] += 1",
        "d[item] += 2",
    ),
    Release(
        "itsdangerous==2.2.0",
        "src, flit",
        "src/itsdangerous/timed.py",
        "if age > max_age:",
        "if age < max_age:",
        ("freezegun", "mypy"),
    ),
    Release(
        "sqlparse==0.5.3",
        "flat, hatch",
        "sqlparse/utils.py",
        "val = val[1:-1]",
        "val = val[1:]",
        ("flake8",),
    ),
    Release(
        "inflection==0.5.1",
        "flat, setup.py, one test file in the root",
        "inflection/__init__.py",
        "return word.replace('_', '-')",
        "return word.replace('_', '+')",
        ("mypy",),
    ),
)


def install(release: Release) -> Path:
    """The project's folder, with a .venv in it. It is kept for the next benchmark."""
    root = cache_folder() / "installed" / release.requirement.replace("==", "-")
    done = root / ".venv" / "installed"
    if not done.exists():
        shutil.rmtree(root, ignore_errors=True)
        shutil.copytree(fetch_sdist(release.requirement), root)
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
        pip = [sys.executable, "-m", "pip", "--python", python_of(root), "install", "--quiet"]
        subprocess.run([*pip, "--editable", root, "pytest<9", *release.test_needs], check=True)
        done.touch()
    return root


def python_of(root: Path) -> Path:
    return root / ".venv" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")


@contextmanager
def opened(root: Path, **settings: object) -> Iterator[Project]:
    """The product on `root`, with per-user folders that hold nothing from an earlier run."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ["STEPSTACK_HOME"] = home
        with closing(Project(root, settings)) as project:
            yield project
