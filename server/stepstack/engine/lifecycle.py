"""A run from its start, or from where it stopped, to the state that it is left in."""

from dataclasses import replace

from stepstack.checks.tests.goals import goals_in
from stepstack.core.changes import unified_diff
from stepstack.core.events import Notice
from stepstack.core.phrases import counted, listed
from stepstack.core.tokens import clip
from stepstack.engine import ladder
from stepstack.engine.delivery import conflict, deliver, require_approval
from stepstack.engine.loop import Loop
from stepstack.engine.run import Run
from stepstack.engine.stack import Stack
from stepstack.plan.language import parse_plan
from stepstack.sandbox.interpreter import find_python


def carry_out(run: Run) -> str:
    """Works until the run is done, and says how it ended. Raises Stop or Pause otherwise."""
    stack, record, orders = Stack(run), run.record, run.orders
    if run.services.settings.python and record.request.checks:
        find_python(run.work.tree.root, run.services.settings)  # Fails before a call is paid for.
    if record.last_step:
        _pick_up(run, stack)
    else:
        _begin(run, stack)
    if orders.unverified:
        record.verified = ""
        deliver(run)
        return "Delivered at your request, without passing the checks."
    if record.request.checks and not (record.request.plan_only or orders.accept):
        run.services.checker.start_baseline(run.work.tree.base, run.cancel, run.services.index.busy)
    while True:
        Loop(run, stack).drive()
        changes = run.work.tree.changes()
        if not changes and not run.work.log.batches("delivered"):
            return "Answered; no file was changed." if record.answer else "No file needed a change."
        verdict = record.verdict.reason if record.verdict else ""
        if record.request.dry_run and not orders.accept:
            require_approval(run)
            return f"Dry run: {counted(len(changes), 'file')} would change. {verdict}".strip()
        if not changes or deliver(run):
            delivered = run.work.log.net("delivered")
            return f"Changed {counted(len(delivered), 'file')}. {verdict}".strip()
        stack.reopen_request()


def _begin(run: Run, stack: Stack) -> None:
    """Pushes the request, or the follow-up that takes its place."""
    record, tree = run.record, run.work.tree
    request, feedback = record.request, ""
    if stack.steps and stack.steps[0].plan:
        remaining = stack.plan_of(stack.steps[0]).execution.remaining().source
        feedback = f"These steps of the earlier plan are not done:\n{clip(remaining, 600)}"
    if record.follow_up:
        record.earlier_requests.append(request.text)
        request = replace(
            request, text=record.follow_up, reply=None, plan=None, focus=None, findings=()
        )
    named = goals_in(request.text, tree) if request.reply is None else ()
    record.request = request = replace(
        request, goals=tuple(dict.fromkeys([*request.goals, *named]))
    )
    record.follow_up = None
    if not record.last_step:
        record.from_scratch = all(map(_is_groundwork, tree.paths))
        _point_out_slips(run)
    with run.saving():
        while stack.steps:
            stack.pop(done=False)
        root = stack.new_step(request.text, "request")
        ladder.raise_floor(root.ladder, run.work.mark, request.findings)
        root.ladder.feedback = feedback
        if request.reply is not None:
            root.reply, root.phase = request.reply, "apply"
        root.needs_survey = bool(request.goals) and request.reply is None and not request.plan
        stack.push(root)
        if request.plan:
            plan = parse_plan(request.plan)
            record.approved_steps = plan.size
            stack.begin_plan(plan, approved=True)


def _point_out_slips(run: Run) -> None:
    tree, settings = run.work.tree, run.services.settings
    named = () if run.record.earlier_requests else run.record.request.files
    if absent := [p for p in named if p not in tree.paths and not (tree.root / p).is_dir()]:
        run.front.emit(Notice(f"Not there yet, and so taken as new: {listed(absent)}."))
    if settings.max_cost and not (settings.price_input or settings.price_output):
        run.front.emit(Notice("max_cost limits nothing until price_input or price_output is set."))


def _is_groundwork(path: str) -> bool:
    """A file that people put in a folder before there is anything to build on."""
    return path.startswith((".", "README", "LICENSE", "AGENTS.md", "stepstack.toml"))


def _pick_up(run: Run, stack: Stack) -> None:
    record, orders = run.record, run.orders
    merged = run.work.merged_with(run.work.tree)
    if merged.conflicts and orders.accept:
        raise conflict(merged.conflicts)
    lost = unified_diff(each for each in run.work.log.net("work") if each.path in merged.conflicts)
    stack.restore()
    with run.saving():
        run.work.move_to(merged.tree)
        if record.follow_up and not orders.accept:
            _begin(run, stack)
        else:
            _go_on(run, stack)
        if lost:
            record.verified, record.set_aside = "", lost
            redo = stack.new_step(f"Make the change again in {listed(merged.conflicts)}.", "redo")
            redo.files = list(merged.conflicts)
            redo.seen = [
                "This change of yours was not applied, because the user has edited the same lines "
                f"since. Keep the user's edits.\n{lost}"
            ]
            stack.push(redo)


def _go_on(run: Run, stack: Stack) -> None:
    record = run.record
    if not stack.steps:
        stack.reopen_request()
    root = stack.steps[0]
    # A run that stopped before it had a plan to show is still only planning.
    approved_as_it_is = record.request.plan_only and root.plan is not None
    if approved_as_it_is or run.orders.plan is not None:
        record.request = replace(record.request, plan_only=False)
    if run.orders.plan is not None:
        plan = parse_plan(run.orders.plan)
        if len(stack.steps) > 1:
            run.work.roll_back(stack.steps[1].mark)
        while len(stack.steps) > 1:
            stack.pop(done=False)
        record.approved_steps = plan.size
        stack.begin_plan(plan, approved=True)
    elif approved_as_it_is and root.plan:
        record.approved_steps, root.plan_approved = parse_plan(root.plan).size, True
    for step in stack.steps:
        ladder.second_wind(step.ladder)
        run.journal.save_step(record.id, step)
