"""Each benchmark project as a user would have it: its source, some inputs, and an environment."""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

from benchmarks.scripts.cases import Suite
from benchmarks.sdists import fetch_sdist
from stepstack.app.project import Project


def open_project(suite: Suite, folder: Path) -> Project:
    root, environment = folder / suite.name / suite.name, folder / suite.name / "environment"
    python = environment / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    ready = root.parent / "ready"
    if not ready.exists():
        shutil.rmtree(root.parent, ignore_errors=True)
        shutil.copytree(fetch_sdist(suite.requirement), root)
        venv.create(environment, symlinks=sys.platform != "win32")
        install = ["-m", "pip", "--python", python, "install", "--quiet", suite.requirement]
        subprocess.run([sys.executable, *install], check=True)
        ready.touch()
    for name, text in suite.inputs.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    project = Project(root, {"python": str(python)})
    if not project.sandbox.confined:
        raise SystemExit("This benchmark runs a model's scripts, so it needs the sandbox.")
    return project
