"""What a check is: what it is asked, and what it answers."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Protocol

from stepstack.checks.tests.suite_run import SuiteRun
from stepstack.core.cancel import CancelToken
from stepstack.core.findings import Finding
from stepstack.syntax.start_commands import StartCommand
from stepstack.workspace.snapshot import Snapshot


class Renaming:
    """Maps paths, symbols and test ids through a run's exact renames and moves."""

    def __init__(self, renamed: Mapping[str, str]) -> None:
        self._paths = dict(renamed)
        symbols = {old: new for old, new in renamed.items() if not re.search(r"/|\.py$", old)}
        self._words = {_last_name(old): _last_name(new) for old, new in symbols.items()}

    def path(self, path: str) -> str:
        for old, new in self._paths.items():
            if path == old or path.startswith(old + "/"):
                path = new + path[len(old) :]
        return path

    def under(self, folder: str) -> "Renaming":
        """Return the renaming as seen from above this folder."""
        moved = Renaming({})
        moved._paths = {folder + old: folder + new for old, new in self._paths.items()}
        moved._words = self._words
        return moved

    def words(self, text: str) -> str:
        if not self._words:
            return text
        return re.sub(r"\w+", lambda word: self._words.get(word[0], word[0]), text)

    def test(self, test: str) -> str:
        path, separator, names = test.partition("::")
        return self.path(path) + separator + self.words(names)


@dataclass(frozen=True)
class CheckRequest:
    """Selects what a check looks at, and how strictly."""

    reference: Snapshot
    """The baseline with the exact renames and moves applied. Those need no approval."""
    full: bool = True
    """False between steps, where quick feedback matters and a later check decides."""
    has_baseline: bool = True
    """False when the project is checked as it is, so that no failure counts as old."""
    goals: Sequence[str] = ()
    tests: Sequence[str] = ()
    """If any are given, only these tests run. Each is an id, a file, a folder or a name."""
    reported: Sequence[Finding] = ()
    """Diagnostics from an editor, which the change is meant to fix."""
    starts: Sequence[StartCommand] = ()
    """How the request says that its program is started."""
    renaming: Renaming = field(default_factory=lambda: Renaming({}))
    already_failed: bool = False
    """An earlier check found an error, so slow work that cannot change the verdict is skipped."""
    evidence: bool = False
    """Whether to measure what the tests prove about the change."""
    full_follows: bool = False
    """The full checks of this tree come next if these pass, so their slow work may begin."""
    announce: Callable[[str], None] = lambda _: None


@dataclass
class CheckResult:
    """What one check found. Results add up, and `Checklist` turns the sum into a verdict."""

    findings: list[Finding] = field(default_factory=list)
    tolerated: list[Finding] = field(default_factory=list)
    """Findings that the baseline has too."""
    approvals: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    not_run: list[str] = field(default_factory=list)
    """What should have run and did not, with the fix. It makes a pass partial."""
    inconclusive_reasons: list[str] = field(default_factory=list)
    not_set_up: list[str] = field(default_factory=list)
    """Why the check could not start at all, with the fix. Such a check has read no file."""
    runs: list[SuiteRun] = field(default_factory=list)
    """The test runs on which the result rests."""
    passed: int = 0
    found_tests: int = 0
    green_commands: int = 0
    """Test commands that succeeded without saying how many tests they ran."""
    read_nothing: int = 0
    """Set when a test runner started and found no test, so that it has read no file."""

    def add(self, other: "CheckResult") -> None:
        for each in fields(self):
            setattr(self, each.name, getattr(self, each.name) + getattr(other, each.name))

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    @staticmethod
    def of(findings: Sequence[Finding]) -> "CheckResult":
        """Return a result that tolerates the findings marked `old` and reports the others."""
        return CheckResult([f for f in findings if not f.old], [f for f in findings if f.old])


class Check(Protocol):
    """One tool, applied to one package."""

    @property
    def name(self) -> str: ...

    @property
    def folder(self) -> str:
        """The package's folder: empty for the root, else ending with a slash."""

    @property
    def basic(self) -> bool:
        """Whether it finds only code that cannot work at all, as a syntax check does."""

    def covers(self, path: str) -> bool:
        """Return whether the check reads this file."""

    def run(self, tree: Snapshot, request: CheckRequest, cancel: CancelToken) -> CheckResult:
        """Check `tree`, and compare what is found with `tree.base`."""


def _last_name(symbol: str) -> str:
    return re.split(r"[.:]", symbol)[-1]
