"""Each layout is what an installer leaves in site-packages, reduced to its mechanism."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.support.projects import write_project

MAPPING_FINDER = """
import sys
from importlib.machinery import PathFinder
from importlib.util import spec_from_file_location
MAPPING = {{"pkg": {folder!r}}}
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name in MAPPING:
            return spec_from_file_location(name, MAPPING[name] + "/__init__.py")
        if name.rpartition(".")[0] in MAPPING:
            return PathFinder.find_spec(name, [MAPPING[name.rpartition(".")[0]]])
sys.meta_path.append(Finder)
"""


def path_file(root, packages):
    write_project(packages, {"pkg.pth": str(root / "src")})


def namespace(root, packages):
    (root / "src/pkg/__init__.py").unlink()
    path_file(root, packages)


def finder(root, packages, module="__editable___pkg_finder"):
    source = MAPPING_FINDER.format(folder=str(root / "src/pkg"))
    write_project(packages, {f"{module}.py": source, "pkg.pth": f"import {module}"})


def unknown_finder(root, packages):
    finder(root, packages, "_redirector")


def linked_package(root, packages):
    (packages / "pkg").symlink_to(root / "src/pkg")


def tree_of_links(root, packages):
    folder = write_project(root / "build/__editable__.pkg/pkg", {})
    for file in (root / "src/pkg").iterdir():
        (folder / file.name).symlink_to(file)
    write_project(packages, {"pkg.pth": str(folder.parent)})


LAYOUTS = [path_file, namespace, finder, unknown_finder, linked_package, tree_of_links]
EDITS = {"src/pkg/a.py": b"print('copy')", "src/pkg/gone.py": None}
IMPORT = "import pkg.a, importlib.util as u; print(u.find_spec('pkg.gone'))"


def install(bench, layout, environment):
    files = {"__init__.py": "", "a.py": "print('original')", "gone.py": ""}
    write_project(bench.root / "src/pkg", files)
    bench.write({".gitignore": "build/"})
    venv.create(environment, symlinks=True)
    packages = next(environment.glob("lib/*/site-packages"))
    layout(bench.root, packages)
    bench.configure(python=str(environment))
    return packages


@pytest.mark.parametrize("where", ["my project/.venv", "elsewhere"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_python_imports_the_copy(bench, tmp_path, layout, where):
    install(bench, layout, tmp_path / where)
    assert bench.output(["python", "-c", IMPORT], EDITS) == "copy\nNone"


@pytest.mark.parametrize("where", ["my project/.venv", "elsewhere"])
@pytest.mark.parametrize("start", ["PYTHONPATH=x python", "python -I", 'env -i "$PYTHON"'])
def test_also_when_a_command_replaces_the_environment(bench, tmp_path, start, where):
    install(bench, path_file, tmp_path / where)
    script = f'PYTHON=$(command -v python); {start} -c "{IMPORT}"'
    assert bench.output(script, EDITS) == "copy\nNone"


@pytest.mark.parametrize("where", ["my project/.tox/py", "my project/build/env", "elsewhere"])
def test_an_environment_in_an_odd_place_or_behind_a_link(bench, tmp_path, where):
    install(bench, path_file, tmp_path / where)
    if where == "elsewhere":
        (bench.root / ".venv").symlink_to(tmp_path / where)
        bench.configure(python=None)
    assert bench.output(["python", "-c", IMPORT], EDITS) == "copy\nNone"


def test_a_path_added_while_running(plain):
    plain.write({"src/m.py": "print('original')"})
    code = f"import sys; sys.path.insert(0, {str(plain.root / 'src')!r}); import m"
    assert plain.output(["python", "-c", code], {"src/m.py": b"print('copy')"}) == "copy"


def test_another_sitecustomize_still_runs(bench):
    bench.write({"hooks/sitecustomize.py": "print('theirs')"})
    assert bench.output(["python", "-c", ""], env={"PYTHONPATH": "hooks"}) == "theirs"


def test_packages_without_bytecode_are_compiled_once(bench, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    packages = write_project(install(bench, path_file, tmp_path / "env"), {"dependency.py": ""})
    cached = bench.output(["python", "-c", "import dependency as d; print(d.__cached__)"])
    assert Path(cached).is_file()
    assert not (packages / "__pycache__").exists()


def other_pythons():
    versions = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"), "versions")
    found = (*versions.glob("3.9*/bin/python"), *versions.glob("3.1[0-9]*/bin/python"))
    return sorted(map(str, found)) or [sys.executable]


@pytest.mark.parametrize("python", other_pythons())
def test_the_hook_runs_on_every_python(plain, tmp_path, python):
    subprocess.run([python, "-m", "venv", "--without-pip", tmp_path / "env"], check=True)
    write_project(plain.root / "src/pkg", {"__init__.py": "", "a.py": "", "gone.py": ""})
    unknown_finder(plain.root, next(tmp_path.glob("env/lib/*/site-packages")))
    plain.configure(python=str(tmp_path / "env"))
    assert plain.output(["python", "-W", "error", "-c", IMPORT], EDITS) == "copy\nNone"
