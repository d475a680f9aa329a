"""Consecutive source releases of real projects, each as its code and its tests."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from benchmarks.sdists import cache_folder, fetch_sdist, unpack

Files = Mapping[str, bytes]


@dataclass(frozen=True)
class Project:
    name: str
    versions: str
    """Consecutive releases. A comma begins another series of them."""
    source: str
    """A pattern for the paths of its code."""
    tests: str
    command: str = "pytest"
    """For an npm package, the part of its test script that runs the tests."""
    settings: Files = field(default_factory=dict)

    @property
    def runner(self) -> str:
        return self.command.split()[0]

    def pairs(self) -> Iterator[tuple[str, str]]:
        return (pair for series in self.versions.split(",") for pair in pairwise(series.split()))


PROJECTS = (
    Project("inflection", "0.2.0 0.2.1 0.3.0 0.3.1 0.4.0", r"inflection\.py", r"test_\w+\.py"),
    Project(
        "parse",
        "1.12.0 1.12.1 1.13.0 1.14.0 1.15.0 1.16.0 1.17.0 1.18.0 1.19.0",
        r"parse\.py",
        r"test_parse\.py",
    ),
    Project(
        "pathspec",
        "0.8.1 0.9.0 0.10.0 0.10.1 0.10.2 0.10.3 0.11.0 0.11.1 0.11.2 0.12.0 0.12.1",
        r"pathspec/(?!tests/).*\.py",
        r"(pathspec/)?tests/.*\.py",
    ),
    Project(
        "sqlparse",
        "0.4.0 0.4.1 0.4.2 0.4.3 0.4.4 0.5.0 0.5.1 0.5.2 0.5.3",
        r"sqlparse/.*\.py",
        r"tests/(?!test_cli).*",
    ),
    Project(
        "jmespath",
        "0.9.3 0.9.4 0.9.5",
        r"jmespath/.*\.py",
        r"tests/(__init__|test_(parser|lexer|search|functions))\.py",
    ),
    Project("@fastify/error", "4.1.0 4.2.0", r"index\.js", r"test/index\..*", "node --test"),
    Project(
        "minimist",
        "1.2.1 1.2.2 1.2.3, 1.2.5 1.2.6, 1.1.1 1.1.2 1.1.3",
        r"index\.js",
        "test/.*",
        "tape test/*.js",
    ),
    Project("flat", "5.0.0 5.0.1 5.0.2", r"index\.js|cli\.js", "test/.*", "mocha -u tdd"),
    Project(
        "url-join", "2.0.1 2.0.2 2.0.3 2.0.4 2.0.5", r"lib/.*", "test/.*", "mocha --require should"
    ),
    Project(
        "object-path", "0.11.5 0.11.6, 0.11.7 0.11.8", r"index\.js", r"test\.js", "mocha test*"
    ),
    Project(
        "css-to-react-native",
        "3.1.0 3.2.0",
        r"src/(?!__tests__).*",
        r"src/__tests__/.*",
        "jest",
        {".babelrc": b'{"presets": [["@babel/preset-env", {"targets": {"node": "current"}}]]}'},
    ),
)
_NPM_PACKAGES = (
    "mocha@11 tape@5 jest@29 nyc@17 should@13 chai@4 is-buffer@2 @babel/preset-env@7 "
    "camelize@1 css-color-keywords@1 postcss-value-parser@4"
)
_PYTHON_SETUP = {"pytest.ini": b"[pytest]\n", "ruff.toml": b'lint.select = ["E9"]\n'}


def release(project: Project, version: str) -> tuple[Files, Files]:
    """Return the code and the tests of a release."""
    if project.runner == "pytest":
        folder, setup = fetch_sdist(f"{project.name}=={version}"), _PYTHON_SETUP
    else:
        folder = _fetch_npm(f"{project.name}@{version}")
        main = json.loads((folder / "package.json").read_bytes()).get("main", "index.js")
        manifest = {"main": main, "scripts": {"test": project.command}}
        setup = {"package.json": json.dumps(manifest).encode()}
    files = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}
    code, tests = (
        {name: path.read_bytes() for name, path in files.items() if re.fullmatch(pattern, name)}
        for pattern in (project.source, project.tests)
    )
    return {**code, **setup, **project.settings}, tests


def install_node_tools() -> None:
    """Install the runners and what the projects import, and put the runners on PATH."""
    folder = _node_modules().parent
    done = folder / "installed"
    if not done.exists() or done.read_text() != _NPM_PACKAGES:
        command = ["npm", "install", "--ignore-scripts", f"--prefix={folder}"]
        subprocess.run([*command, *_NPM_PACKAGES.split()], check=True, capture_output=True)
        done.write_text(_NPM_PACKAGES)
    os.environ["PATH"] = f"{_node_modules() / '.bin'}{os.pathsep}{os.environ['PATH']}"


def written(files: Files, scratch: Path) -> Path:
    """Write the files into a new folder, above which Node finds the installed packages."""
    if not (scratch / "node_modules").exists():
        (scratch / "node_modules").symlink_to(_node_modules())
    root = Path(tempfile.mkdtemp(dir=scratch))
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    return root


def _node_modules() -> Path:
    return cache_folder() / "npm" / "tools" / "node_modules"


def _fetch_npm(spec: str) -> Path:
    folder = cache_folder() / "npm" / spec.replace("/", "-")
    if not folder.is_dir():
        folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            subprocess.run(["npm", "pack", spec], cwd=scratch, check=True, capture_output=True)
            shutil.move(unpack(next(Path(scratch).glob("*.tgz")), Path(scratch, "out")), folder)
    return folder
