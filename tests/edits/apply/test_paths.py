"""Paths that lack their folders, hold spaces or are escaped, and files that are read-only."""

import pytest

from stepstack.core.errors import InvalidReply
from stepstack.edits.apply.exact_edits import replace_text, write_file
from stepstack.edits.refactor.move import move
from stepstack.edits.refactor.rename import rename
from stepstack.workspace.workspace import Workspace
from tests.edits.replies import BUMP, fenced, patch, search

OLD, NEW = "a: 1\nb: 2\nc: 3\n", "a: 1\nb: 2\nc: 4\n"


def test_a_bare_name_means_the_file_that_the_block_is_a_version_of(project):
    files = {"web/conf.yml": OLD, "api/conf.yml": "x: 1\n"}
    project.lands(files, fenced("conf.yml", NEW, ""), {"web/conf.yml": NEW})
    project.refuses(files, fenced("conf.yml", "c: 4\n", ""), "meant for web/conf.yml")
    project.refuses(files, fenced("conf.yml", "z: 4\n", ""), "meant for", shown=list(files))
    project.refuses({"db/conf.yml": OLD}, fenced("conf.yml", NEW, ""), "db/conf.yml or web/")


@pytest.mark.parametrize(
    ("label", "text"), [("conf.yml", "z: 1\n"), ("./conf.yml", NEW), ("Create conf.yml:", NEW)]
)
def test_a_new_file_may_have_the_name_of_another(project, label, text):
    project.lands({"web/conf.yml": OLD}, fenced(label, text, ""), {"conf.yml": text})


SPACED = [
    "`My Site/a b.yml`\n```yaml",
    "**My Site/a b.yml**\n```yaml",
    '<file path="My Site/a b.yml">\n```yaml',
    '```yaml title="My Site/a b.yml"',
    "```yaml:My Site/a b.yml",
    "```yaml My Site/a b.yml",
    "Create the updated `My Site/a b.yml` like this:\n```yaml",
]


@pytest.mark.parametrize("opening", SPACED)
@pytest.mark.parametrize("files", [{}, {"My Site/a b.yml": OLD, "b.yml": OLD}])
def test_a_space_does_not_cut_a_path(project, opening, files):
    project.lands(files, f"{opening}\n{NEW}```\n", {"My Site/a b.yml": NEW})


@pytest.mark.parametrize("label", ["My Site/a b.yml", "In a b.yml, change this:"])
def test_an_existing_name_with_spaces_needs_no_quotes(project, label):
    files = {"My Site/a b.yml": OLD, "b.yml": OLD}
    project.lands(files, search(label, "c: 3\n", "c: 4\n"), {"My Site/a b.yml": NEW})


@pytest.mark.parametrize("name", ["Release Notes.md", "my notes.md", "My Site/notes.md"])
def test_a_new_name_that_may_start_earlier_is_refused(project, name):
    project.refuses({}, fenced(f"Create {name}:", "# A\n", "markdown"), f"or `{name}`")


@pytest.mark.parametrize(
    ("written", "path"),
    [
        (r"app/\[id\]/\(shop\)/a\_b.txt", "app/[id]/(shop)/a_b.txt"),
        (r"pkg/\_\_init\_\_.py", "pkg/__init__.py"),
        (r"pkg\__init__.py", "pkg/__init__.py"),
        (r"app\[id]\a.txt", "app/[id]/a.txt"),
        (r"docs/a\-b\.md", "docs/a-b.md"),
        (r"docs/a\ b.md", "docs/a b.md"),
        ("docs/01 - Intro.md", "docs/01 - Intro.md"),
    ],
)
def test_escapes_and_backslashes(project, written, path):
    project.lands({}, fenced(written, "x\n", ""), {path: "x\n"})
    project.lands({}, patch(f"*** Add File: {written}\n+x\n"), {path: "x\n"})


def test_a_read_only_file_is_refused_by_every_kind_of_edit(project):
    project.lands({"a.py": "x = 1\n"}, BUMP, {"a.py": "x = 2\n"})
    (project.root / "a.py").chmod(0o444)
    project.refuses({}, BUMP, "a.py is read-only")
    project.refuses({}, patch("*** Delete File: a.py\n"), "a.py is read-only")
    project.lands({}, fenced("a.py", "x = 1\n"), {})
    tree = Workspace(project.root).snapshot()
    for edit in (
        lambda: replace_text(tree, "a.py", "1", "2"),
        lambda: write_file(tree, "a.py", "y = 1\n"),
        lambda: rename(tree, "a.x", "y"),
        lambda: move(tree, "a.py", "b.py"),
    ):
        with pytest.raises(InvalidReply, match="read-only"):
            edit()
