"""What a user gets from the wheel, with the checkout out of reach."""

import json
import os
import subprocess
import sys
import zipfile

from tests.support.scenario import FIX
from tests.support.tools import REPOSITORY

SOURCE = REPOSITORY / "server" / "stepstack"


def test_the_wheel_holds_every_file_and_runs(scenario, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=REPOSITORY, check=True, capture_output=True)
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)

    def files(package):
        found = (path for path in package.rglob("*") if "__pycache__" not in path.parts)
        return {path.relative_to(package) for path in found if path.is_file()}

    assert files(site / "stepstack") == files(SOURCE)
    env = {"PYTHONPATH": str(site)}
    origin = [sys.executable, "-c", "import stepstack; print(stepstack.__file__)"]
    assert str(site) in subprocess.check_output(origin, env=os.environ | env, text=True)
    result = scenario([FIX]).cli("run", "Fix add", "--json", env=env)
    assert json.loads(result.stdout)["verdict"] == "passed"
