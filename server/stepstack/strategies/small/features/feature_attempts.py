"""Reads the logs of a request with a list of requirements, and of each requirement's step."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from stepstack.core.findings import Finding
from stepstack.journal import entries
from stepstack.journal.entries import FeatureBegun, LogEntry
from stepstack.strategies.sections import findings_reason
from stepstack.strategies.small.features.openings import undefined_name
from stepstack.strategies.strategy_protocol import Decision, GiveUp, Restart, Retry, WorkView
from stepstack.workspace.snapshot import Snapshot

Stage = Literal["test", "code", "repair", "new-test", "drop-test", "give-up"]

MOST_FAILED_STARTS = 2
MOST_TESTS = 3
MOST_EDITS = 3
MOST_REPAIRS = 3
MOST_FIRST_VERSIONS = 6
"""Every later step needs a program that starts, so that is worth more tries."""
_TEST_IS_BROKEN = re.compile(
    r"\b(NameError|UnboundLocalError)\b|fixture '\w+' not found"
    r"|'(Response|Client|CompletedProcess)' object"
)
_NO_ANSWER = re.compile(r"Failed: The (service|program) |\b(Import|ModuleNotFound)Error\b")


@dataclass
class Walk:
    """How far the request has come through its list."""

    taken: int = 0
    failed_in_a_row: int = 0
    needs_plan: bool = True
    _by_model: bool = False
    """A model has answered the request itself, so the plan is not the list."""

    @property
    def has_nothing(self) -> bool:
        """Whether the first steps have all failed, which the later ones would too."""
        return self.taken == self.failed_in_a_row >= MOST_FAILED_STARTS

    def read(self, entry: LogEntry) -> None:
        match entry:
            case entries.Replied() | entries.Pasted() | entries.Migrated():
                self.needs_plan, self._by_model = False, True
            case entries.Accepted() | entries.PlanStarted():
                self.needs_plan = False
            case entries.Resumed() if self.needs_plan and self.has_nothing:
                self.taken = self.failed_in_a_row = 0
            case entries.Performed(name="do"):
                self.taken, self.failed_in_a_row = self.taken + 1, 0
            case entries.Rejected(kind="step-failed") if not self._by_model:
                self.taken, self.failed_in_a_row = self.taken + 1, self.failed_in_a_row + 1
                self.needs_plan = True


@dataclass
class FeatureAttempts:
    feature: FeatureBegun | None = None
    """None for a step of another kind."""
    stage: Stage = "test"
    tests: int = 0
    """The tests that could not be used."""
    edits: int = 0
    """The edits that failed."""
    findings: tuple[Finding, ...] = ()
    problem: str = ""
    """Why the latest reply could not be used."""
    harmless: tuple[str, ...] = ()
    """The replies behind the first edit that did no harm, though it failed its test."""
    kept_calls: list[int] = field(default_factory=list)
    _start: int = 0
    _with_test: int = 0
    _harmless_outcome: str = ""
    _corrected: bool = False
    """The latest edit has had its one repair for a crash."""
    _replies: tuple[str, ...] = ()
    _untouched: tuple[Finding, ...] = ()
    """How the test failed before any edit."""

    @property
    def wants_a_test(self) -> bool:
        return self.stage in ("test", "new-test")

    def decision(self) -> Decision:
        reason = self.problem or (findings_reason(self.findings) if self.findings else "")
        if self.stage == "give-up":
            return GiveUp(reason)
        if self.stage == "repair":
            return Retry(reason)
        return Restart(reason, self._with_test if self.stage == "code" else self._start, True)

    def tree(self, work: WorkView) -> Snapshot:
        """Return the tree that the next reply is written for."""
        decision = self.decision()
        return work.tree_at(decision.checkpoint) if isinstance(decision, Restart) else work.tree

    def read(self, entry: LogEntry) -> None:
        match entry:
            case entries.Started():
                self._start = entry.checkpoint
            case FeatureBegun():
                self.feature = entry
            case entries.Replied() if self.stage == "new-test":
                self.kept_calls = [entry.call]
            case entries.Replied():
                earlier = {"test": 0, "code": 1}.get(self.stage, len(self.kept_calls))
                self.kept_calls = [*self.kept_calls[:earlier], entry.call]
                self._replies = (*self._replies[: max(earlier - 1, 0)], entry.message.text)
            case entries.Accepted() if self.stage == "drop-test":
                self.kept_calls = []
            case entries.Resumed() if self.stage == "give-up":
                self.stage, self.tests, self.edits = "test", 0, 0
                self.harmless, self._harmless_outcome = (), ""
            case entries.ChecksFailed() if self.stage in ("new-test", "drop-test"):
                self._try_again()
            case entries.Rejected():
                self.problem = entry.reason
                self._try_again()
            case entries.ChecksFailed() if self.feature:
                self.findings, self.problem = entry.findings, ""
                self._after_findings(entry, self.feature)

    def _after_findings(self, entry: entries.ChecksFailed, feature: FeatureBegun) -> None:
        findings, test_file = entry.findings, feature.test.partition("::")[0]
        if any(_is_the_tests_fault(each, test_file) for each in findings):
            self.stage = "test"
        elif self.stage == "test":
            self.stage, self._with_test, self._untouched = "code", entry.checkpoint, findings
            return
        elif _crashes(findings, test_file):
            # A name that is still to be defined is no mistake, so it gets a repair of its own.
            lacks_a_name = bool(undefined_name(findings[0]))
            may_repair = len(self._replies) <= MOST_REPAIRS and (
                lacks_a_name or not self._corrected
            )
            if may_repair:
                self.stage, self._corrected = "repair", self._corrected or not lacks_a_name
                return
        elif [each.test for each in findings] == [feature.test]:
            self._note_harmless(findings[0].message, feature)
        self._try_again()

    def _note_harmless(self, outcome: str, feature: FeatureBegun) -> None:
        had_an_effect = all(each.message != outcome for each in self._untouched)
        # A test that two edits fail alike, or that takes no notice of a new route, is in doubt.
        if outcome == self._harmless_outcome or (feature.adds_route and not had_an_effect):
            self.edits = MOST_FIRST_VERSIONS
        if not self.harmless and (had_an_effect or feature.adds_route):
            self.harmless, self._harmless_outcome = self._replies, outcome

    def _try_again(self) -> None:
        """Start anew, since a small model that sees its wrong answer writes the same again."""
        is_first = bool(self.feature and self.feature.creates_program and not self.harmless)
        last_resort: Stage = "new-test" if self.harmless else "give-up"
        self._corrected = False
        match self.stage:
            case "test":
                self.tests += 1
                self.stage = last_resort if self.tests == MOST_TESTS else "test"
            case "code" | "repair":
                self.edits += 1
                is_over = self.edits >= (MOST_FIRST_VERSIONS if is_first else MOST_EDITS)
                self.stage = last_resort if is_over else "code"
            case _:
                self.stage = "drop-test" if self.stage == "new-test" else "give-up"


def _is_the_tests_fault(finding: Finding, test_file: str) -> bool:
    in_the_test = all(frame.path == test_file for frame in finding.frames)
    is_broken = not finding.test or bool(_TEST_IS_BROKEN.search(finding.message))
    return finding.path == test_file and in_the_test and is_broken


def _crashes(findings: Sequence[Finding], test_file: str) -> bool:
    """Whether the program broke down, as opposed to answering otherwise than a test expects."""
    return any(
        not each.test
        or _NO_ANSWER.search(f"{each.message}\n{each.detail}")
        or any(frame.path != test_file for frame in each.frames)
        for each in findings
    )
