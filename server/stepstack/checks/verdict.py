"""The one rule that turns the results of all checks into a verdict."""

from stepstack.checks.check_protocol import CheckResult
from stepstack.checks.lint.run_gate import is_real_error
from stepstack.core.findings import Finding, Outcome, Verdict
from stepstack.core.phrases import counted

_PROVES_NOTHING = ("timeout", "crash", "no-tests", "not-comparable")


def verdict_of(result: CheckResult, *, confined: bool, final: bool) -> Verdict:
    """Return the verdict. A `final` one needs a passing test; others, that nothing got worse."""
    outcome, reason = _outcome(result, final)
    return Verdict(
        outcome,
        reason,
        findings=tuple(sorted(dict.fromkeys(result.findings), key=_urgency)),
        tolerated=tuple(result.tolerated),
        approvals=tuple(dict.fromkeys(result.approvals)),
        notes=tuple(dict.fromkeys([*result.not_run, *result.not_set_up, *result.notes])),
        tests_passed=result.passed,
        confined=confined,
    )


def _outcome(result: CheckResult, final: bool) -> tuple[Outcome, str]:
    errors, not_run = result.errors, [*result.not_run, *result.not_set_up]
    if failures := [error for error in errors if error.code not in _PROVES_NOTHING]:
        return "failed", _summary(failures)
    if errors or result.inconclusive_reasons:
        return "inconclusive", [*result.inconclusive_reasons, *(e.message for e in errors)][0]
    if final and result.found_tests and not (result.passed or result.green_commands):
        return "inconclusive", " ".join(["No test passes, so nothing is proved.", *not_run])
    passed = f"{counted(result.passed, 'test')} passed" if result.passed else "The checks passed"
    if old := sum(1 for finding in result.tolerated if finding.test):
        passed += f"; {old} failed before and still {'does' if old == 1 else 'do'}"
    if not_run:
        return "partial", f"{passed}. {not_run[0]}"
    if not result.found_tests:
        return "untested", "No tests were found, and the other checks passed."
    return "passed", f"{passed}."


def _summary(failures: list[Finding]) -> str:
    first = min(failures, key=_urgency)
    place = f"{first.path}:{first.line}: " if first.line else ""
    more = f" (and {len(failures) - 1} more)" if len(failures) > 1 else ""
    return f"{place}{first.message}{more}"


def _urgency(finding: Finding) -> tuple[bool, bool, bool, bool]:
    """Return a sort key that puts causes before their symptoms, and style last."""
    style = not is_real_error(finding)
    return finding.severity != "error", style, finding.old, bool(finding.test)
