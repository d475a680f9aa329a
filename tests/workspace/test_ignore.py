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


def git_in(root, *commands):
    for words in commands:
        output = subprocess.check_output([require("git"), *words.split()], cwd=root, text=True)
    return output


def assert_agrees_with_git(root, expected):
    listed = git_in(root, "ls-files -co --exclude-standard").split()
    assert paths_in(root) == set(listed) == expected


EXCLUDES = "[core]\n\texcludesFile = ~/rules ; a comment\n"
CONFIGS = {
    "global": ({"home/.gitconfig": EXCLUDES}, "b"),
    "one line, quoted": ({"home/.gitconfig": '[CORE] excludesfile = "~/rules"\n'}, "b"),
    "the repository wins": (
        {"home/.gitconfig": EXCLUDES, "repo/.git/config": "[core]\nexcludesFile=../home/other\n"},
        "a",
    ),
    "another section": ({"home/.gitconfig": "[tool]\nexcludesFile = ~/rules\n"}, "ab"),
    "emptied": ({"home/.gitconfig": EXCLUDES + "excludesFile =\n"}, "ab"),
    "included": ({"home/.gitconfig": "[include]\npath = more\n", "home/more": EXCLUDES}, "b"),
    "included here": (
        {"home/.gitconfig": '[includeIf "gitdir:repo/"]\npath = ~/more\n', "home/more": EXCLUDES},
        "b",
    ),
    "included elsewhere": (
        {"home/.gitconfig": '[includeIf "gitdir:~/work/"]\npath = more\n', "home/more": EXCLUDES},
        "ab",
    ),
}


@pytest.mark.parametrize(("files", "kept"), CONFIGS.values(), ids=CONFIGS)
def test_the_excludes_file_is_the_one_that_git_uses(tmp_path, files, kept):
    root = write_project(tmp_path / "repo", {"a": "", "b": ""})
    git_in(root, "init -q")
    write_project(tmp_path, {"home/rules": "a", "home/other": "b", **files})
    assert_agrees_with_git(root, set(kept))


@pytest.mark.parametrize(("value", "kept"), [("true", set()), ("false", {"Build/x", "a.LOG"})])
def test_letter_case_counts_as_the_repository_says(tmp_path, value, kept):
    files = {".gitignore": "build/\n*.log", "Build/x": "", "a.LOG": "", "Kept.Log": ""}
    root = write_project(tmp_path / "repo", files)
    git_in(root, "init -q", f"config core.ignoreCase {value}", "add -f Kept.Log")
    assert_agrees_with_git(root, {".gitignore", "Kept.Log", *kept})


@pytest.mark.parametrize("hashes", ["sha1", "sha256"])
def test_a_split_index(tmp_path, hashes):
    logs = {f"{number}.log" for number in range(200)}
    root = write_project(tmp_path / "repo", dict.fromkeys(logs, "") | {".gitignore": "*.log"})
    git_in(root, f"init -q --object-format={hashes}", "add -f .", "update-index --split-index")
    write_project(root, {"new.log": "", "untracked.log": "", "7.log": "changed"})
    git_in(root, "add -f new.log 7.log", "rm -q --cached 150.log")
    assert_agrees_with_git(root, logs - {"150.log"} | {"new.log", ".gitignore"})
