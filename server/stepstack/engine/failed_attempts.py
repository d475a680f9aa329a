"""Records a failed attempt, and rolls back a step that its strategy has given up."""

from stepstack.core.events import Notice
from stepstack.core.phrases import headline
from stepstack.core.stops import RunStopped
from stepstack.core.tokens import clip
from stepstack.engine import notes
from stepstack.engine.run import Run, Step
from stepstack.engine.stack import Stack
from stepstack.engine.tool_calls import return_plan_call
from stepstack.journal.entries import ChecksFailed, Rejected, RolledBack, Started
from stepstack.strategies.strategy_protocol import GiveUp, Restart


def record_failure(run: Run, step: Step, failure: Rejected | ChecksFailed) -> bool:
    """Log the failure. Return whether the strategy had the attempt rolled back at once."""
    with run.transaction():
        step.log.append(failure)
        decision = run.strategy(step).after_failure(step.log)
        if not (isinstance(decision, Restart) and decision.at_once):
            return False
        run.work.roll_back(decision.checkpoint)
        step.log.append(RolledBack(decision.checkpoint))
        return True


def reject(run: Run, stack: Stack, step: Step, rejection: Rejected) -> None:
    """Log that the step's reply, or its plan, cannot be used. The model will be told why."""
    if step.progress.plan_approved:
        raise RunStopped("checks", f"{rejection.reason} Fix the plan and run it again.")
    with run.transaction():
        rolled_back = _end_plan_with(run, stack, step, rejection)
    if run.options.repair and not rolled_back:
        run.emit(Notice(f"{rejection.for_people} Asking again."))


def give_up(run: Run, stack: Stack, step: Step, decision: GiveUp) -> None:
    """Roll the step back and let its parent plan again, or stop the run if none can."""
    record, reason = step.record, decision.for_people
    if record.kind not in ("planned", "review"):
        raise RunStopped("checks", f'Could not finish "{headline(record.text)}". {reason}')
    with run.transaction():
        run.work.roll_back(step.progress.start_checkpoint)
        run.record.deferred, run.record.settled = list(record.inherited), run.work.checkpoint
        notes.forget_since(run.record, record)
        stack.pop(done=False, note=f"Rolled back. {headline(reason, 300)}")
        if record.kind == "review":
            run.warn(f"The review of the requirements was not finished. {reason}")
        else:
            why = f'The step "{record.text}" failed and was undone. {decision.reason}'
            _plan_again(run, stack, step, why)


def _plan_again(run: Run, stack: Stack, failed: Step, why: str) -> None:
    parent, record = stack.top, failed.record
    if parent.progress.plan_approved:
        # The user's other steps stand, so only this one is planned again.
        started = Started(run.work.checkpoint, note=f"{why}\nFind another way to do it.")
        stack.push(
            record.text, "second-try", started, files=record.files, arguments=record.arguments
        )
        return
    # The next plan may leave the step out, and no check would notice.
    run.warn(
        f'The step "{headline(record.text)}" failed and was undone. '
        "See whether the later steps made up for it."
    )
    remaining = clip(stack.plan_of(parent).execution.remaining().source, 500)
    advice = (
        "\nThe steps before it are kept. This part of your plan is not done:\n"
        f"{remaining}\nDo what remains in another way."
    )
    _end_plan_with(run, stack, parent, Rejected("step-failed", why, advice, run.work.checkpoint))


def _end_plan_with(run: Run, stack: Stack, step: Step, rejection: Rejected) -> bool:
    stack.drop_plan(step)
    if step.progress.calls:
        return_plan_call(run, step, problem=rejection.reason + rejection.advice)
        return False
    return record_failure(run, step, rejection)
