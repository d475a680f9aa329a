"""Runs that add a package from a local index, and leave the user's environment as it was."""

import json
import os
import site
import venv

import pytest
from uv import find_uv_bin

from tests.support.endpoint import tool, tools
from tests.support.projects import write_project
from tests.support.scenario import edit
from tests.support.tools import require
from tests.tools.local_index import local_index
from tests.tools.test_command import DONE, run

TEST = "from app import WORD\n\n\ndef test_word():\n    assert WORD == 'hello'\n"
APP = {"app.py": "WORD = 'hello'\n", "test_app.py": TEST}
USES_IT = "import greeter\n\nWORD = greeter.WORD\n"
USE_IT = tool("edit", path="app.py", old=APP["app.py"], new=USES_IT)
PYPROJECT = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = []\n'


@pytest.fixture
def index(monkeypatch, tmp_path):
    """Points every installer at the local index alone, from an empty home folder."""
    for name in list(os.environ):
        if name.upper().startswith(("PIP_", "UV_", "NPM_CONFIG_", "XDG_")):
            monkeypatch.delenv(name)
    with local_index() as url:
        npmrc = f"registry={url}\naudit=false\nfund=false\nupdate-notifier=false\n"
        variables = {
            "HOME": str(write_project(tmp_path / "user", {".npmrc": npmrc})),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
            **dict.fromkeys(("PIP_INDEX_URL", "UV_DEFAULT_INDEX"), f"{url}/simple"),
            "UV_NO_CONFIG": "1",
            "UV_PYTHON_DOWNLOADS": "never",
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        monkeypatch.setenv("PATH", os.path.dirname(find_uv_bin()), prepend=os.pathsep)
        yield url


def everything_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def with_environment(case, route):
    """Gives the project a virtual environment that has pytest, and returns the run's options."""
    venv.create(case.root / ".venv", symlinks=True)
    lines = (f"import site; site.addsitedir({folder!r})\n" for folder in site.getsitepackages())
    write_project(next(case.root.glob(".venv/lib/*/site-packages")), {"a.pth": "".join(lines)})
    return {**route, "settings": route["settings"] | {"python": ".venv"}}


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_a_python_package_is_added(scenario, route, index, installer):
    files, command, changed, setup = {
        "pip": (
            {"requirements.txt": ""},
            "pip install greeter && echo greeter >requirements.txt",
            ("app.py", "requirements.txt"),
            "pip install -r requirements.txt",
        ),
        "uv": (
            {"pyproject.toml": PYPROJECT},
            "uv add greeter",
            ("app.py", "pyproject.toml", "uv.lock"),
            "uv sync",
        ),
    }[installer]
    tamper = run("""python -c "import greeter; open(greeter.__file__, 'w')"; true""")
    case = scenario([tools(run(command, network=True), USE_IT, tamper, DONE)], APP | files)
    options = with_environment(case, route)
    before = everything_in(case.root / ".venv")
    report = case.run(allow="network", **options)
    assert (report.verdict, report.changed) == ("passed", changed), report.reason
    assert (report.setup_commands, everything_in(case.root / ".venv")) == ((setup,), before)


@pytest.mark.parametrize("has_modules", [False, True])
def test_an_npm_package_is_added(scenario, route, index, monkeypatch, has_modules):
    monkeypatch.setenv("PATH", os.path.dirname(require("npm")), prepend=os.pathsep)
    test = "require('node:test')('word', () => require('assert').equal(require('./app'), 'hello'));"
    files = {
        "package.json": json.dumps({"name": "app", "scripts": {"test": "node --test"}}),
        "app.js": "module.exports = 'hello';\n",
        "app.test.js": test,
        **({"node_modules/.keep": "mine"} if has_modules else {}),
    }
    use_it = tool("edit", path="app.js", old="'hello'", new="require('greeter').word")
    case = scenario([tools(run("npm install greeter", network=True), use_it, DONE)], files)
    before = everything_in(case.root / "node_modules")
    report = case.run(allow="network", **route)
    changed = ("app.js", "package-lock.json", "package.json")
    assert (report.verdict, report.changed) == ("passed", changed), report.reason
    assert report.setup_commands == ("npm install",)
    assert everything_in(case.root / "node_modules") == before


def test_an_undeclared_install_is_named_and_survives_a_resume(scenario, index):
    calls = [run("pip install greeter"), run("pip install greeter", network=True)]
    case = scenario([tools(*calls), tools(USE_IT, DONE)], APP)
    assert case.run(allow="network", allow_unconfined=True, max_calls=1).stop_code == "budget"
    report = case.call("resume")
    assert "Call it again with `network`" in case.endpoint.results()[0]
    assert (report.verdict, report.setup_commands) == ("passed", ("pip install greeter==1.0",))


def test_a_declared_package_that_is_missing_costs_no_repair_call(scenario):
    reply = edit("app.py", USES_IT) + edit("requirements.txt", "greeter>=1")
    case = scenario([reply], APP)
    report = case.run(settings={"protocol": "text"})
    assert (report.stop_code, report.calls, report.resumable) == ("setup", 1, True)
    assert "Run `pip install 'greeter>=1'`, then resume" in report.reason
    assert (report.setup_commands, case.untouched) == (("pip install -r requirements.txt",), True)
