"""Follows a step's plan: it makes the plan's calls, and pushes its steps as it reaches them."""

from stepstack.core.errors import InvalidReply
from stepstack.core.stops import RunPaused
from stepstack.engine.checking import check_work, delivers_by_step, note_inherited_findings
from stepstack.engine.delivery import deliver, pending_approval
from stepstack.engine.failed_attempts import reject
from stepstack.engine.run import Run, Step
from stepstack.engine.stack import Stack
from stepstack.engine.tool_calls import make_plan_call, return_plan_call
from stepstack.journal.entries import PlanEnded, Rejected
from stepstack.plan.plan_interpreter import Call

_LOOKS = ("look", "ask")
_ACTS = ("edit", "end", "step")


def follow_plan(run: Run, stack: Stack, step: Step) -> None:
    """Take the next call of the step's plan."""
    plan = stack.plan_of(step)
    call = plan.call
    run.budget.require_time()
    try:
        if plan.error:
            raise InvalidReply(f"Your plan failed: {plan.error}")
        if call is None:
            _end_plan(run, stack, step, {_role(run, name) for name in plan.called})
        elif run.record.request.plan_only and _role(run, call.name) not in _LOOKS:
            raise RunPaused("plan", "The plan is ready. Edit it if you like, then run it.")
        elif run.record.request.mode == "ask" and _role(run, call.name) in ("edit", "step"):
            raise InvalidReply("This is a question, so a plan may only look. Then answer it.")
        elif call.name == "do":
            _push_step(run, stack, step, call)
        else:
            make_plan_call(run, stack, step, call)
    except InvalidReply as error:
        failure = Rejected("plan-failed", str(error), checkpoint=run.work.checkpoint)
        reject(run, stack, step, failure)


def _role(run: Run, name: str) -> str:
    return "step" if name == "do" else run.services.tools.for_caller("plan")[name].spec.role


def _push_step(run: Run, stack: Stack, parent: Step, call: Call) -> None:
    approved = parent.progress.plan_approved
    if parent.record.depth == 0:
        _between_top_level_steps(run, parent)
    if parent.record.depth >= run.settings.max_depth and not approved:
        raise InvalidReply("This step cannot be split any further. Reply with the edits.")
    note_inherited_findings(run, parent)
    with run.transaction():
        stack.push(call.text, "planned", key=call.key, files=call.files, arguments=call.arguments)
        if call.substeps:
            stack.begin_plan(call.substeps, approved=approved)


def _between_top_level_steps(run: Run, root: Step) -> None:
    """Deliver the finished step or pause after it, if the user asked for that."""
    while delivers_by_step(run) and run.work.tree.changes() and not run.record.deferred:
        # What needs approval waits for the end, so that the question stops no other step.
        if not check_work(run, root, full=True).green or pending_approval(run) or deliver(run):
            break
    if run.options.steps == 0:
        raise RunPaused("step", "The step is done. Run the next one, or all that remain.")
    if run.options.steps is not None:
        run.options.steps -= 1


def _end_plan(run: Run, stack: Stack, step: Step, roles: set[str]) -> None:
    progress = step.progress
    acted = not roles.isdisjoint(_ACTS) or any(each.changed for each in progress.plan_results)
    looked = not roles.isdisjoint(_LOOKS) or not progress.edited
    with run.transaction():
        stack.drop_plan(step)
        if progress.calls:
            return_plan_call(run, step)
        elif looked and not (acted or progress.plan_approved):
            step.log.append(PlanEnded("looked", run.work.checkpoint))
        elif "step" in roles:
            step.log.append(PlanEnded("delegated", run.work.checkpoint))
        else:
            step.log.append(PlanEnded("acted", run.work.checkpoint))
