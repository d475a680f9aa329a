"""The one rule that turns the results of all checks into a verdict."""

from collections.abc import Sequence
from dataclasses import replace

from stepstack.checks.check_protocol import Check, CheckRequest, CheckResult
from stepstack.checks.lint.run_gate import is_real_error
from stepstack.core.cancel import CancelToken
from stepstack.core.findings import CheckOutcome, CheckReport, Finding, Outcome, Verdict
from stepstack.core.phrases import counted
from stepstack.workspace.snapshot import Snapshot

_PROVES_NOTHING = ("timeout", "crash", "no-tests", "not-comparable")
_MOST_REASONS = 3


class Checklist:
    """Runs checks one after another, and keeps what each one found."""

    def __init__(self, tree: Snapshot, request: CheckRequest, cancel: CancelToken) -> None:
        self._tree, self._request, self._cancel = tree, request, cancel
        self.total = CheckResult()
        self.ran: list[Check] = []
        """The checks that really read the files that they cover."""
        self.unchecked: list[str] = []
        self.others_have_tests = False
        """Packages that the change does not affect have tests."""
        self._reports: list[CheckReport] = []

    def run(self, checks: Sequence[Check]) -> list[CheckResult]:
        results = []
        for check in checks:
            request = replace(self._request, already_failed=bool(self.total.errors))
            result = check.run(self._tree, request, self._cancel)
            results.append(result)
            self.total.add(result)
            if not result.not_set_up and not result.read_nothing:
                self.ran.append(check)
            folder = check.folder.rstrip("/") or "."
            self._reports.append(CheckReport(check.name, folder, _outcome_of_one(result)))
        return results

    def verdict(self, *, confined: bool) -> Verdict:
        """Return the verdict. A full one needs a passing test; others, that nothing got worse."""
        total = self.total
        outcome, reason = self._outcome()
        return Verdict(
            outcome,
            reason,
            findings=tuple(sorted(dict.fromkeys(total.findings), key=_urgency)),
            tolerated=tuple(total.tolerated),
            approvals=tuple(dict.fromkeys(total.approvals)),
            notes=tuple(dict.fromkeys([*total.not_run, *total.not_set_up, *total.notes])),
            tests_passed=total.passed,
            confined=confined,
            checks=tuple(self._reports),
            unchecked=tuple(self.unchecked),
        )

    def _outcome(self) -> tuple[Outcome, str]:
        total = self.total
        errors, not_run = total.errors, list(dict.fromkeys([*total.not_run, *total.not_set_up]))
        if failures := [error for error in errors if error.code not in _PROVES_NOTHING]:
            return "failed", _summary(failures)
        if errors or total.inconclusive_reasons:
            return "inconclusive", [*total.inconclusive_reasons, *(e.message for e in errors)][0]
        if self._request.full and total.found_tests and not (total.passed or total.green_commands):
            return "inconclusive", " ".join(["No test passes, so nothing is proved.", *not_run])
        passed = f"{counted(total.passed, 'test')} passed" if total.passed else "The checks passed"
        if old := len({finding.test for finding in total.tolerated if finding.test}):
            passed += f"; {old} failed before and still {'does' if old == 1 else 'do'}"
        if not_run:
            more = len(not_run) - _MOST_REASONS
            rest = [f"The notes name {more} more."] if more > 0 else []
            return "partial", " ".join([f"{passed}.", *not_run[:_MOST_REASONS], *rest])
        if not total.found_tests:
            where = " in the packages that changed" if self.others_have_tests else ""
            return "untested", f"No tests were found{where}, and the other checks passed."
        return "passed", f"{passed}."


def _outcome_of_one(result: CheckResult) -> CheckOutcome:
    if result.not_set_up:
        return "not-run"
    if any(error.code not in _PROVES_NOTHING for error in result.errors):
        return "failed"
    if result.errors or result.inconclusive_reasons:
        return "inconclusive"
    if result.not_run:
        return "partial"
    return "untested" if result.read_nothing else "passed"


def _summary(failures: list[Finding]) -> str:
    first = min(failures, key=_urgency)
    place = f"{first.path}:{first.line}: " if first.line else ""
    more = f" (and {len(failures) - 1} more)" if len(failures) > 1 else ""
    return f"{place}{first.message}{more}"


def _urgency(finding: Finding) -> tuple[bool, bool, bool, bool]:
    """Return a sort key that puts causes before their symptoms, and style last."""
    style = not is_real_error(finding)
    return finding.severity != "error", style, finding.old, bool(finding.test)
