"""A tree on its own, with no baseline to excuse anything."""

import re
from collections.abc import Callable
from dataclasses import replace

from stepstack.checks.discovery.environment import is_third_party, missing_module_in
from stepstack.checks.discovery.layout import is_aside, is_test_side
from stepstack.checks.discovery.runners import Runner, runners_of
from stepstack.checks.lint.analysers import analysers_of, is_real_error, own_program
from stepstack.checks.tally import Tally
from stepstack.checks.tests.comparison import audit, blocked_tests, count_tests, missing_package
from stepstack.checks.tests.execution import Executor, Order
from stepstack.checks.tests.results import SuiteRun
from stepstack.checks.tests.suites import require_a_runner
from stepstack.checks.tree_results import Trial
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import SetupError
from stepstack.core.findings import Finding
from stepstack.workspace.snapshot import Snapshot

# Names of Python 2, kept behind a version test, and submodules that a package deletes.
_DEFINED_UNSEEN = re.compile(r"`(unicode|basestring|long|xrange|unichr|raw_input)`|\n  del ")


def survey(
    trial: Trial, executor: Executor, cancel: CancelToken, announce: Callable[[str], None]
) -> Tally:
    tree, tally = trial.tree, Tally()
    for analyser in analysers_of(tree):
        announce(f"Running {analyser.name}")
        analysis = trial.analysis(analyser, None, cancel)
        is_own = analyser.configured and own_program(analyser.name, executor.python(tree))
        tally.gaps += [analysis.problem] if analysis.problem else []
        tally.findings += [
            finding if is_own or _is_sure(finding) else replace(finding, severity="warning")
            for finding in analysis.findings
        ]
    runners, unready = runners_of(tree, executor.settings), []
    cut_off = executor.sandbox.confined and not executor.settings.sandbox_network
    for runner in runners:
        announce(f"Running {runner.name}")
        run = trial.run(runner, Order(), cancel)
        if run.not_set_up:
            unready.append(run.not_set_up)
        else:
            tally.add(_tally(runner, run, tree, cut_off))
    require_a_runner(runners, unready)
    tally.gaps += unready
    return tally


def _is_sure(finding: Finding) -> bool:
    """A tool that is not the project's own may be stricter than the project was written for."""
    aside = is_aside(finding.path) or (is_test_side(finding.path) and finding.code != "F821")
    return is_real_error(finding) and not aside and not _DEFINED_UNSEEN.search(finding.detail)


def _tally(runner: Runner, run: SuiteRun, tree: Snapshot, cut_off: bool) -> Tally:
    tally = count_tests(runner, run)
    tally.add(audit(run, tree, tree.paths))
    blocked = []
    for test, finding in run.failures.items():
        case = run.results[test]
        if case.missing_module and is_third_party(case.missing_module, finding, tree):
            if case.uncollected or not tally.passed:
                raise SetupError(missing_package(case.missing_module, test))
            tally.notes.append(missing_package(case.missing_module, test))
        if cut_off and case.needs_outside:
            blocked.append(test)
            finding = replace(finding, severity="warning")
        tally.findings.append(finding)
    if blocked:
        tally.gaps.append(blocked_tests(blocked))
    module = missing_module_in(run.unexplained.detail) if run.unexplained else ""
    if run.unexplained and module and is_third_party(module, run.unexplained, tree):
        raise SetupError(missing_package(module, runner.name))
    tally.findings += filter(None, (run.stopped, run.unexplained))
    return tally
