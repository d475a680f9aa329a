import base64
import hashlib
import os
import sys
import venv
from dataclasses import replace

import pytest

from stepstack.core.errors import SetupError
from stepstack.sandbox.interpreter import find_python
from tests.support.projects import write_project


@pytest.fixture
def root(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("VIRTUAL_ENV", "CONDA_", "UV_", "POETRY_", "XDG_", "WORKON_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return write_project(tmp_path / "top/project", {})


def environment(folder, mark="pyvenv.cfg"):
    write_project(folder, {mark: "", "bin/python": ""})
    (folder / "bin/python").chmod(0o755)
    return str(folder / "bin/python")


@pytest.mark.parametrize("name", [".venv", "venv", ".env", "py312", ".pixi/envs/default"])
def test_the_projects_own_environment_beats_an_active_one(root, settings, monkeypatch, name):
    active = environment(root.parent / "active")
    monkeypatch.setenv("VIRTUAL_ENV", str(root.parent / "active"))
    assert find_python(root, settings) == active
    own = environment(root / name)
    assert find_python(root, settings) == own


@pytest.mark.parametrize(
    "choice", ["tools/env", "tools/env/bin/python", "~/../top/project/tools/env"]
)
def test_a_configured_interpreter_wins(root, settings, choice):
    environment(root / ".venv")
    chosen = environment(root / "tools/env")
    assert find_python(root, replace(settings, python=choice)) == chosen


def test_a_missing_or_broken_interpreter_names_the_cure(root, settings):
    with pytest.raises(SetupError, match=r"python9.*STEPSTACK_PYTHON"):
        find_python(root, replace(settings, python="python9"))
    write_project(root, {".venv/pyvenv.cfg": ""})
    with pytest.raises(SetupError, match="Create it again"):
        find_python(root, settings)


def test_a_uv_workspace(root, settings):
    write_project(root.parent, {"pyproject.toml": "[tool.uv.workspace]\n"})
    shared = environment(root.parent / ".venv")
    assert find_python(root, settings) == shared


def test_poetry(root, settings, tmp_path, monkeypatch):
    monkeypatch.setenv("POETRY_CACHE_DIR", str(tmp_path / "poetry"))
    write_project(root, {"poetry.lock": ""})
    mark = base64.urlsafe_b64encode(hashlib.sha256(bytes(root)).digest()).decode()[:8]
    folder = tmp_path / "poetry/virtualenvs"
    chosen = environment(folder / f"shop-{mark}-py3.10")
    environment(folder / "shop-AAAAAAAA-py3.12")
    assert find_python(root, settings) == chosen
    environment(folder / f"shop-{mark}-py3.12")
    write_project(folder, {"envs.toml": f'[shop-{mark}]\nminor = "3.10"'})
    assert find_python(root, settings) == chosen


def test_pipenv(root, settings, tmp_path):
    write_project(root, {"Pipfile": ""})
    folder = write_project(tmp_path / "home/.local/share/virtualenvs/p-1", {".project": str(root)})
    python = environment(folder)
    assert find_python(root, settings) == python


def test_conda_by_name_and_never_its_base(root, settings, tmp_path, monkeypatch):
    environment(tmp_path / "conda", "condabin/conda")
    monkeypatch.setenv("CONDA_PREFIX", str(tmp_path / "conda"))
    assert find_python(root, settings) == sys.executable
    python = environment(tmp_path / "conda/envs/shop", "conda-meta/history")
    write_project(tmp_path, {"home/.conda/environments.txt": f"{tmp_path}/conda/envs/shop\n"})
    write_project(root, {"environment.yml": "name: shop\r\n"})
    assert find_python(root, settings) == python


@pytest.mark.parametrize("has_pytest", [False, True])
def test_the_python_on_the_path_is_used_if_it_has_pytest(root, settings, tmp_path, has_pytest):
    venv.create(tmp_path, symlinks=True)
    write_project(root, {"pytest.py": "", "importlib.py": "open('ran', 'w')"})
    if has_pytest:
        write_project(next(tmp_path.glob("lib/*/site-packages")), {"pytest.py": ""})
    expected = str(tmp_path / "bin/python") if has_pytest else sys.executable
    assert find_python(root, settings) == expected
    assert not (root / "ran").exists()
