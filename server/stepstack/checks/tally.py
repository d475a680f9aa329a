"""Evidence from each check, and the one rule that makes a verdict of it."""

from dataclasses import dataclass, field, fields

from stepstack.checks.lint.analysers import is_real_error
from stepstack.core.findings import Finding, Outcome, Verdict
from stepstack.core.phrases import counted

_PROVES_NOTHING = ("timeout", "crash", "no-tests", "not-comparable")


@dataclass
class Tally:
    findings: list[Finding] = field(default_factory=list)
    tolerated: list[Finding] = field(default_factory=list)
    approvals: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    """Checks that could not run, which make a pass partial."""
    doubts: list[str] = field(default_factory=list)
    """Reasons why the results prove nothing."""
    passed: int = 0
    found_tests: int = 0
    green_commands: int = 0
    """Test commands that succeeded without saying how many tests they ran."""

    def add(self, other: "Tally") -> None:
        for each in fields(self):
            setattr(self, each.name, getattr(self, each.name) + getattr(other, each.name))

    @property
    def errors(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.severity == "error"]

    def verdict(self, *, confined: bool, final: bool) -> Verdict:
        """Between steps it is enough that nothing got worse; at the end a test must pass."""
        outcome, reason = self._outcome(final)
        return Verdict(
            outcome,
            reason,
            findings=tuple(sorted(dict.fromkeys(self.findings), key=_urgency)),
            tolerated=tuple(self.tolerated),
            approvals=tuple(dict.fromkeys(self.approvals)),
            notes=tuple(dict.fromkeys([*self.gaps, *self.notes])),
            tests_passed=self.passed,
            confined=confined,
        )

    def _outcome(self, final: bool) -> tuple[Outcome, str]:
        if failures := [error for error in self.errors if error.code not in _PROVES_NOTHING]:
            return "failed", _summary(failures)
        if self.errors or self.doubts:
            return "inconclusive", [*self.doubts, *(error.message for error in self.errors)][0]
        if final and self.found_tests and not (self.passed or self.green_commands):
            return "inconclusive", " ".join(["No test passes, so nothing is proved.", *self.gaps])
        passed = f"{counted(self.passed, 'test')} passed" if self.passed else "The checks passed"
        if old := sum(1 for finding in self.tolerated if finding.test):
            passed += f"; {old} failed before and still {'does' if old == 1 else 'do'}"
        if self.gaps:
            return "partial", f"{passed}. {self.gaps[0]}"
        if not self.found_tests:
            return "untested", "No tests were found, and the other checks passed."
        return "passed", f"{passed}."


def _summary(failures: list[Finding]) -> str:
    first = min(failures, key=_urgency)
    place = f"{first.path}:{first.line}: " if first.line else ""
    more = f" (and {len(failures) - 1} more)" if len(failures) > 1 else ""
    return f"{place}{first.message}{more}"


def _urgency(finding: Finding) -> tuple[bool, bool, bool, bool]:
    """Causes before their symptoms, and style last."""
    style = not is_real_error(finding)
    return finding.severity != "error", style, finding.old, bool(finding.test)
