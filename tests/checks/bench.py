"""A project on disk and a checker for it, so that a scenario is a few lines of data."""

import json

from stepstack.checks.checker import Checker
from stepstack.core.cancel import CancelToken
from stepstack.core.settings import Folders, Settings
from stepstack.sandbox.sandbox import Sandbox
from stepstack.scripts.check.script_checker import check_script_file
from stepstack.workspace.workspace import Workspace
from tests.support.projects import write_project

CALC = "def add(a, b):\n    return a + b\n\n\ndef double(a):\n    return a * 2\n"
TEST_ADD = "def test_add():\n    assert add(1, 2) == 3\n"
TEST_DOUBLE = "def test_double():\n    assert double(4) == 8\n"
IMPORTS = "from calc import add, double\n\n\n"
TESTS = f"{IMPORTS}{TEST_ADD}\n\n{TEST_DOUBLE}"
PROJECT = {"calc.py": CALC, "tests/test_calc.py": TESTS}
BROKEN = CALC.replace("a + b", "a - b")
HARMLESS = CALC + "\n\ndef halve(a):\n    return a / 2\n"


class Bench:
    def __init__(self, folder, files, **settings):
        self.root = write_project(folder / "project", files)
        home = folder / "home"
        settings = {"evidence": False, **settings}
        chosen = Settings(Folders(home / "config", home / "state", home / "cache"), **settings)
        self.workspace = Workspace(self.root)
        self.sandbox = Sandbox(self.root, chosen)
        self.checker = Checker(chosen, self.sandbox, check_script_file)
        self.cancel = CancelToken()

    def tree(self, changes):
        contents = {path: None if text is None else text.encode() for path, text in changes.items()}
        return self.workspace.snapshot().with_changes(contents)

    def judge(self, changes, full=True, **options):
        return self.checker.check_change(self.tree(changes), self.cancel, full=full, **options)

    def survey(self):
        return self.checker.check_without_baseline(self.workspace.snapshot(), self.cancel)

    def edit(self, path, old, new, **options):
        """Check the project with one replacement in one file."""
        return self.judge(self.replaced(path, old, new), **options)

    def replaced(self, path, old, new):
        text = (self.root / path).read_text()
        assert old in text
        return {path: text.replace(old, new)}

    def close(self):
        self.checker.close()
        self.workspace.close()


def as_json(**fields):
    return json.dumps(fields, indent=2)


def workflow(*commands):
    steps = "".join(f"      - run: {command}\n" for command in commands)
    return {".github/workflows/ci.yml": f"on: push\njobs:\n  ci:\n    steps:\n{steps}"}


def ran(verdict):
    """The outcome of each check that started a process, by its name and folder."""
    return {(c.name, c.folder): c.outcome for c in verdict.checks if c.name != "syntax"}
