import random
import subprocess

import pytest

from stepstack.workspace.workspace import Workspace
from tests.support.projects import write_project
from tests.support.tools import require

PATTERNS = [
    *(
        "a",
        "b/",
        "/a",
        "a/b",
        "*.log",
        "*",
        "*/",
        "**/b",
        "a/**",
        "a/**/x.log",
        "**",
        "a/*",
        "b/**/",
    ),
    *("[ab]", "[!a]", "x.[k-m]og", "?", "a/*/", "# a", "\\#c", "x.log  ", "[", "[z-a]", "**.log"),
    *("[[:digit:]]*", "/", "a**", "*/x.log", "/*", "a/b/", "d e", "d\\ e"),
]
FOLDERS = ["", "a/", "b/", "a/a/", "a/b/", "b/a/", "a/b/a/"]
FILES = {f + name: "" for f in FOLDERS for name in ("x.log", "c", "#c", "1.py", "d e")}


@pytest.fixture(autouse=True)
def no_user_rules(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)


def paths_in(root):
    return set(Workspace(root).snapshot().paths)


def test_random_rules_agree_with_git(tmp_path):
    git, root = require("git"), write_project(tmp_path / "project", FILES)
    subprocess.run([git, "init", "-q"], cwd=root, check=True)
    rng = random.Random(4)
    workspace = Workspace(root)
    for _ in range(250):
        rules = {
            folder + ".gitignore": rng.choice(["\n", "\r\n"]).join(
                rng.choice(["", "", "!"]) + rng.choice(PATTERNS) for _ in range(rng.randrange(4))
            )
            for folder in ("", "a/", "a/b/")
        }
        write_project(root, rules)
        listed = subprocess.check_output([git, "ls-files", "-zo", "--exclude-standard"], cwd=root)
        assert set(workspace.snapshot().paths) == set(listed.decode().split("\0")[:-1]), rules


def test_rules_of_the_user_and_of_the_enclosing_repository(tmp_path):
    write_project(tmp_path, {"home/.config/git/ignore": "*.swp"})
    top = {".git/info/exclude": "mine", ".gitignore": "\ufeff/app/out\r\n/kept\r\n"}
    names = ("a.swp", "mine", "out", "kept")
    write_project(tmp_path / "repo", top | {f"app/{name}": "" for name in names})
    assert paths_in(tmp_path / "repo/app") == {"kept"}


def test_a_project_in_an_ignored_corner_of_a_repository(tmp_path):
    write_project(tmp_path, {".git/HEAD": "", ".gitignore": "*", "play/a.py": ""})
    assert paths_in(tmp_path / "play") == {"a.py"}


@pytest.mark.parametrize("index_version", ["2", "3", "4"])
def test_files_that_git_tracks_are_never_ignored(tmp_path, index_version):
    git = require("git")
    kept = {"app/.gitignore": "lib/\n*.log", "app/lib/deep/a.py": "", "app/x.log": ""}
    root = write_project(tmp_path / "repo", kept | {"app/lib/built.so": "", "app/y.log": ""})
    for words in (["init", "-q"], ["add", "-f", *kept], ["add", "-fN", "app/x.log"]):
        subprocess.run([git, *words], cwd=root, check=True)
    subprocess.run([git, "update-index", "--index-version", index_version], cwd=root, check=True)
    assert paths_in(root) == set(kept)
    assert paths_in(root / "app") == {path.removeprefix("app/") for path in kept}
    assert not Workspace(root).snapshot().visible("app/lib/new.so")
