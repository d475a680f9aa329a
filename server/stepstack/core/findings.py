"""What the checks say about a tree."""

from dataclasses import dataclass
from typing import Literal

from stepstack.core.evidence import Evidence

Severity = Literal["error", "warning", "info"]
Outcome = Literal["passed", "untested", "partial", "failed", "inconclusive"]
CheckOutcome = Outcome | Literal["not-run"]
ALL_TESTS = "all"


@dataclass(frozen=True)
class Span:
    """Lines of a file, counted from 1, both ends included."""

    path: str
    first: int
    last: int


@dataclass(frozen=True)
class Finding:
    path: str
    """Empty when the finding belongs to no file."""
    line: int
    """Counted from 1; 0 when unknown."""
    code: str
    message: str
    """One line, for people."""
    severity: Severity = "error"
    source: str = ""
    """The tool that found it."""
    column: int = 0
    """In characters, counted from 1; 0 when unknown."""
    detail: str = ""
    """For the model, in a few hundred tokens: the assertion, its values, the project's frames."""
    test: str = ""
    """The failing test's id."""
    frames: tuple[Span, ...] = ()
    """Places in the project that the failure points at, likeliest cause first."""
    old: bool = False
    """The baseline has it too."""
    missing_goal: str = ""
    """The goal that it is about, if that matches no test."""

    @property
    def key(self) -> str:
        """Its identity, which stays when its line moves or a test's message changes."""
        return self.test or f"{self.path}:{self.code}:{self.message}"


@dataclass(frozen=True)
class CheckReport:
    """How one check of one package ended."""

    name: str
    folder: str
    """The package's folder, or "." for the root."""
    outcome: CheckOutcome


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    reason: str = ""
    """A sentence for people."""
    findings: tuple[Finding, ...] = ()
    """New findings, and goal tests that still fail (marked `old`). Errors block a delivery."""
    tolerated: tuple[Finding, ...] = ()
    """Old failures and old lint, which are reported and not chased."""
    approvals: tuple[str, ...] = ()
    """Ways in which the change weakens the checks. Each needs the user's consent."""
    notes: tuple[str, ...] = ()
    """What was skipped or could not run, with the fix."""
    tests_passed: int = 0
    confined: bool = False
    checks: tuple[CheckReport, ...] = ()
    unchecked: tuple[str, ...] = ()
    """Changed source files that no check could read."""
    evidence: Evidence | None = None
    """What the tests prove about the change. None if that was not measured."""

    @property
    def green(self) -> bool:
        return self.outcome in ("passed", "untested", "partial")

    @property
    def errors(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.severity == "error")

    @property
    def still_failing(self) -> tuple[str, ...]:
        old = (*self.tolerated, *self.findings)
        return tuple(sorted({finding.test for finding in old if finding.old and finding.test}))


ONLY_SYNTAX = Verdict("partial", "Only the syntax was checked.")


@dataclass(frozen=True)
class SetupNote:
    """One line of `stepstack doctor`."""

    topic: str
    state: Literal["ok", "warning", "error"]
    found: str
    fix: str = ""
