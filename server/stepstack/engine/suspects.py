"""Points a step at the lines that its failing tests run and the passing ones do not."""

from stepstack.core.events import Activity
from stepstack.engine.run import Run
from stepstack.journal.records import StepRecord

SMALL_PROJECT_FILES = 10
MOST_SUSPECTS = 12


def point_at_suspects(run: Run, step: StepRecord) -> None:
    """Tracing costs a test run, which a project that is shown whole can do without."""
    ladder, tree = step.ladder, run.work.tree
    tests = [finding.test for finding in ladder.floor_findings if finding.test and finding.old]
    if ladder.rung != "first" or not tests or len(tree.paths) <= SMALL_PROJECT_FILES:
        return
    run.front.emit(Activity("Tracing the failing tests"))
    step.suspects = run.services.checker.suspects(tree, tests, run.cancel)[:MOST_SUSPECTS]
