"""A project's own formatters keep clean files clean, and touch nothing else."""

import json
import os
import shutil
import sys
from contextlib import closing

import pytest

from stepstack.app.project import Project
from stepstack.core.cancel import CancelToken
from stepstack.sandbox.sandbox import Sandbox
from tests.support.endpoint import tool, tools
from tests.support.projects import read_project, write_project
from tests.support.scenario import CALC, PROJECT, edit

RUFF = {"pyproject.toml": "[tool.ruff.format]\n"}
CLEAN, UGLY, FORMATTED = 'x = "a"\n', "x = 'b'\n", 'x = "b"\n'
needs_black = pytest.mark.skipif(
    not shutil.which("black", path=os.path.dirname(sys.executable)), reason="Black is not installed"
)
posix_only = pytest.mark.skipif(os.name == "nt", reason="the stand-in is a shell script")


@pytest.fixture
def formatted(tmp_path):
    """Returns the files that the formatters change after `changes`, and their problems."""

    def formatted(files, changes):
        root = write_project(tmp_path / "my café", files)
        before = read_project(root)
        with closing(Project(root, {"python": sys.executable})) as project:
            contents = {path: text and text.encode() for path, text in changes.items()}
            tree = project.workspace.snapshot().with_changes(contents)
            result = project.checker.format_change(tree, CancelToken())
        assert read_project(root) == before
        return {path: data.decode() for path, data in result.contents.items()}, result.problems

    return formatted


def stand_in(folder, name, script):
    (write_project(folder, {name: f"#!/bin/sh\n{script}\n"}) / name).chmod(0o755)


def hook(settings):
    source = "repo: https://example.com/ruff-pre-commit, rev: v0.1.2"
    return {".pre-commit-config.yaml": f"repos: [{{{source}, hooks: [{{{settings}}}]}}]"}


def test_clean_and_new_files_are_formatted_and_others_are_not(formatted):
    messy = "a = 'one'\nb = 2\nc = 3\n"
    files = {**RUFF, "clean.py": CLEAN, "messy.py": messy, "old.py": messy, "bad.py": "def (\n"}
    changes = dict.fromkeys(("clean.py", "messy.py", "bad.py", "-new é.py"), UGLY)
    changes |= {"old.py": None, "moved/here.py": messy + "d = 4\n", "broken.py": "x = (\n"}
    contents, [problem] = formatted(files, changes)
    assert contents == {"clean.py": FORMATTED, "-new é.py": FORMATTED}
    assert problem.startswith("Not formatted (broken.py), because ruff failed: ")


@needs_black
@pytest.mark.parametrize("confined", [False, True])
def test_each_sub_project_has_its_own_formatter_and_exclusions(formatted, confined, request):
    if confined:
        request.getfixturevalue("bubblewrap")
    files = {
        "one/ruff.toml": 'exclude = ["made"]\n[format]\nquote-style = "single"\n',
        "two/pyproject.toml": '[tool.black]\nline-length = 12\nextend-exclude = "/made/"\n',
    }
    paths = ("a.py", "one/a.py", "one/made/a.py", "two/a.py", "two/made/a.py")
    assert formatted(files, dict.fromkeys(paths, 'x = ["a", "b"]\n')) == (
        {"one/a.py": "x = ['a', 'b']\n", "two/a.py": 'x = [\n    "a",\n    "b",\n]\n'},
        [],
    )


@pytest.mark.parametrize(("neighbour", "expected"), [(CLEAN, {"new.py": FORMATTED}), (UGLY, {})])
def test_with_ruff_as_a_linter_a_new_file_follows_its_neighbours(formatted, neighbour, expected):
    files = {"pyproject.toml": "[tool.ruff.lint]\n", "a.py": neighbour}
    assert formatted(files, {"new.py": UGLY}) == (expected, [])


@needs_black
def test_with_both_at_hand_a_file_keeps_the_style_that_it_had(formatted):
    settings = '[project]\ndependencies = ["black>=24"]\n[tool.ruff]\nline-length = 12\n'
    files = {"pyproject.toml": settings, "a.py": "x = [1111, 2222]\n"}
    files["b.py"] = "x = (\n    1111\n    + 2222\n)\n"
    assert formatted(files, dict.fromkeys(("a.py", "b.py"), "x=[3333,4444]\n")) == (
        {"a.py": "x = [3333, 4444]\n", "b.py": "x = [\n    3333,\n    4444,\n]\n"},
        [],
    )


def test_a_hook_gives_the_options_and_the_exclusions(formatted):
    files = RUFF | hook("id: ruff-format, args: [--line-length, '12'], exclude: ^made/")
    changes = dict.fromkeys(("a.py", "made/a.py"), "x = [1111, 2222]\n")
    assert formatted(files, changes) == ({"a.py": "x = [\n    1111,\n    2222,\n]\n"}, [])


@posix_only
def test_the_version_that_a_hook_pins_is_preferred(formatted, tmp_path, monkeypatch):
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    for name, version in (("repo1", "0.1.1"), ("repo2", "0.1.2")):
        home = tmp_path / "pre-commit" / name / "py_env-python3"
        (home / f"lib/python3.11/site-packages/ruff-{version}.dist-info").mkdir(parents=True)
        stand_in(home, "bin/ruff", f"echo '# {version}' > a.py")
    assert formatted(hook("id: ruff-format"), {"a.py": UGLY}) == ({"a.py": "# 0.1.2\n"}, [])


def test_prettier(formatted, on_path):
    on_path("node", "prettier")
    files = {
        "web/package.json": json.dumps({"prettier": {"semi": False}}),
        "web/.prettierignore": "made\n",
        "web/clean.ts": "let a = 1\n",
        "web/messy.ts": "let a = 1;\n",
    }
    paths = ("web/clean.ts", "web/messy.ts", "web/made/a.ts", "web/[id].tsx", "other.ts")
    expected = dict.fromkeys(("web/clean.ts", "web/[id].tsx"), "let a = 2\n")
    assert formatted(files, dict.fromkeys(paths, "let a=2;")) == (expected, [])


def test_gofmt(formatted, on_path):
    on_path("gofmt")
    files = {"go.mod": "module a\n", "a.go": "package a\n", "b.go": "package  a\n"}
    changes = dict.fromkeys(("a.go", "b.go"), "package a\nvar X=1\n")
    assert formatted(files, changes) == ({"a.go": "package a\n\nvar X = 1\n"}, [])


def test_rustfmt_takes_the_workspaces_edition_and_leaves_other_modules(formatted, on_path):
    on_path("rustfmt")
    files = {
        "Cargo.toml": '[workspace]\nmembers = ["a"]\n[workspace.package]\nedition = "2021"\n',
        "rustfmt.toml": "tab_spaces = 2\n",
        "a/Cargo.toml": '[package]\nname = "a"\nedition.workspace = true\n',
        "a/src/lib.rs": "mod messy;\n",
        "a/src/messy.rs": "fn  f() {}\n",
    }
    changes = {"a/src/lib.rs": "mod messy;\nasync fn f(){g();}", "a/src/messy.rs": "fn  g() {}\n"}
    expected = "mod messy;\nasync fn f() {\n  g();\n}\n"
    assert formatted(files, changes) == ({"a/src/lib.rs": expected}, [])


@posix_only
@pytest.mark.parametrize(
    ("script", "said"),
    [("echo half > a.js; echo no plugin; exit 2", "no plugin"), (": > a.js", "it gave no reason")],
)
def test_nothing_is_taken_from_a_formatter_that_fails(formatted, tmp_path, script, said):
    stand_in(tmp_path / "my café", "node_modules/.bin/prettier", script)
    assert formatted({".prettierrc": "{}"}, {"a.js": "a=1"}) == (
        {},
        [f"Not formatted (a.js), because prettier failed: {said}"],
    )


def test_a_project_without_a_formatter_starts_nothing(formatted, monkeypatch):
    monkeypatch.delattr(Sandbox, "checkout")
    files = {"pyproject.toml": "[project]\nname = 'blackbird'\n", "package.json": "{}"}
    assert formatted(files, {"a.py": UGLY, "a.js": "a=1", "a.md": "*  a"}) == ({}, [])


def test_a_run_delivers_formatted_code_and_says_what_it_could_not_format(scenario, monkeypatch):
    folders = os.environ["PATH"].split(os.pathsep)
    without = (folder for folder in folders if not shutil.which("prettier", path=folder))
    monkeypatch.setenv("PATH", os.pathsep.join(without))
    reply = edit("calc.py", "def add(a, b):\n    return a+b") + edit("a.md", "*  a")
    case = scenario([reply], {**PROJECT, **RUFF, ".prettierrc": "{}"})
    report = case.run()
    assert (report.verdict, report.calls) == ("passed", 1)
    assert (case.text("calc.py"), case.text("a.md")) == (CALC.replace("-", "+"), "*  a\n")
    assert "Not formatted (a.md), because prettier is not installed." in " ".join(report.notes)


def test_a_model_with_tools_is_told_what_was_reformatted(scenario):
    def change(old, new, *more):
        return tools(tool("edit", path="calc.py", old=old, new=new), *more)

    replies = [change("a * 2", "a*3"), "Done.", change("a * 3", "2*a", tool("check")), "Done."]
    case = scenario(replies, {**PROJECT, **RUFF})
    assert case.run(settings={"protocol": "tools"}).verdict == "passed"
    told = [prompt.count("formatter has reformatted calc.py.") for prompt in case.prompts]
    assert told == [0, 0, 1, 2]
    assert case.text("calc.py").endswith("return 2 * a\n")
