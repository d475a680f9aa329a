"""Points a step at the statements that its failing tests run and the passing ones do not."""

from stepstack.core.events import Activity
from stepstack.engine.run import Run
from stepstack.journal.records import StepRecord
from stepstack.strategies.small.focused_fix.choice import choose_aims, in_stub, only_mends

SMALL_PROJECT_FILES = 10


def point_at_suspects(run: Run, step: StepRecord) -> None:
    """Tracing costs a test run, so it is done once for a tree, and only where it can help."""
    ladder, tree = step.ladder, run.work.tree
    if ladder.traced == tree.digest:
        return
    ladder.aims = []
    tests = [finding.test for finding in ladder.floor_findings if finding.test and finding.old]
    may_aim = len(tests) == len(ladder.floor_findings) and _may_aim(run, step)
    shown_whole = len(tree.paths) <= SMALL_PROJECT_FILES
    if ladder.rung != "first" or not tests or (shown_whole and not may_aim):
        return
    run.front.emit(Activity("Tracing the failing tests"))
    suspects = run.services.checker.suspects(tree, tests, run.cancel)
    unwritten = bool(suspects) and in_stub(tree, suspects[0])
    with run.saving(step):
        ladder.traced = tree.digest
        ladder.aims = choose_aims(tree, suspects, step.text) if may_aim else []
        step.suspects = [each for each in suspects if not unwritten or in_stub(tree, each)]


def _may_aim(run: Run, step: StepRecord) -> bool:
    """A try's prompt has no room for earlier requests, or for a note to the model."""
    record = run.record
    alone = not (record.earlier_requests or record.request.plan_only or step.ladder.feedback)
    return run.small_model and alone and only_mends(step)
