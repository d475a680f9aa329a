"""The engine's entry point: it starts or resumes a run, runs the loop, and delivers."""

from contextlib import suppress
from dataclasses import replace

from stepstack.checks.tests.goals import goals_in
from stepstack.core.changes import unified_diff
from stepstack.core.errors import UsageError
from stepstack.core.events import Notice
from stepstack.core.messages import Message
from stepstack.core.phrases import counted, listed
from stepstack.core.runs import Request
from stepstack.core.tokens import MOST_CHARACTERS_PER_TOKEN, clip
from stepstack.engine.accept import accept_work
from stepstack.engine.delivery import deliver, require_approval
from stepstack.engine.loop import run_loop
from stepstack.engine.run import Run
from stepstack.engine.stack import Stack
from stepstack.journal.entries import Pasted, PlanApproved, Resumed, Started
from stepstack.journal.records import Exchange
from stepstack.plan.language import parse_plan
from stepstack.sandbox.interpreter import find_python

_LONG_REQUEST = 200_000


def execute_run(run: Run) -> str:
    """Work until the run is done, and say how it ended. Raises RunStopped or RunPaused."""
    stack, record, options = Stack(run), run.record, run.options
    if run.settings.python and record.request.checks:
        find_python(run.work.tree.root, run.settings)  # Fails before a call is paid for.
    if options.accept:
        return accept_work(run, options.accept)
    if record.last_step:
        _resume(run, stack)
    else:
        _begin(run, stack)
    only_looks = record.request.plan_only or record.request.mode == "ask"
    if record.request.checks and not only_looks:
        _start_baseline(run, stack)
    while True:
        run_loop(run, stack)
        changes = run.work.tree.changes()
        if not changes and not run.work.log.batches("delivered"):
            return "Answered; no file was changed." if record.answer else "No file needed a change."
        verdict = record.verdict.reason if record.verdict else ""
        if record.request.dry_run:
            require_approval(run)
            return f"Dry run: {counted(len(changes), 'file')} would change. {verdict}".strip()
        if not changes or deliver(run):
            verdict = record.verdict.reason if record.verdict else ""
            delivered = run.work.log.net("delivered")
            return f"Changed {counted(len(delivered), 'file')}. {verdict}".strip()
        stack.reopen_request()


def _start_baseline(run: Run, stack: Stack) -> None:
    """Check the untouched project in the background: with the first request, if that comes next."""
    services, base = run.services, run.work.tree.base

    def start() -> None:
        services.checker.start_baseline(base, run.cancel, services.index.busy)

    progress = stack.top.progress if stack.steps else None
    if progress and progress.phase == "ask" and not progress.needs_goal_check:
        run.during_next_call = start
    else:
        start()


def _require_room(run: Run, request: Request) -> None:
    """Refuse a request that surely outgrows the window, before time goes into reading it."""
    if len(request.text) < _LONG_REQUEST or request.plan or request.reply is not None:
        return
    window = run.services.model.window
    if len(request.text) > MOST_CHARACTERS_PER_TOKEN * window:
        raise UsageError(
            f"The request is too long for the model's window of {window:,} tokens. Shorten it, "
            "or put its data in a file of the project."
        )


def _begin(run: Run, stack: Stack) -> None:
    """Push the request, or the follow-up that takes its place."""
    record, tree = run.record, run.work.tree
    request, note = record.request, ""
    if stack.steps and stack.steps[0].progress.plan:
        remaining = stack.plan_of(stack.steps[0]).execution.remaining().source
        note = f"These steps of the earlier plan are not done:\n{clip(remaining, 600)}"
    if record.follow_up:
        earlier = [Exchange(request.text, record.message), *run.options.asked_since]
        record.earlier_requests += [each.request for each in earlier]
        record.history += earlier
        if tree.overlay and request.reply is None:
            record.revised_requests.append(request.text)
        record.message, record.text_only = "", False
        request = replace(request, text=record.follow_up, reply=None, plan=None)
    _require_room(run, request)
    named = goals_in(request.text, tree) if request.reply is None and request.mode != "ask" else ()
    record.request = request = replace(
        request, goals=tuple(dict.fromkeys([*request.goals, *named]))
    )
    record.follow_up = None
    if not record.last_step:
        record.from_scratch = all(map(_is_boilerplate, tree.paths))
        record.text_only = request.reply is not None
        _warn_about_options(run)
    with run.transaction():
        while stack.steps:
            stack.pop(done=False)
        checks_goals = bool(request.goals) and request.reply is None and not request.plan
        started = Started(run.work.checkpoint, request.findings, note, checks_goals=checks_goals)
        root = stack.push(request.text, "request", started)
        if request.reply is not None:
            root.log.append(Pasted(Message.of("assistant", request.reply)))
        if request.plan:
            plan = parse_plan(request.plan)
            record.approved_steps = plan.size
            stack.begin_plan(plan, approved=True)


def _warn_about_options(run: Run) -> None:
    tree, settings = run.work.tree, run.settings
    named = () if run.record.earlier_requests else run.record.request.files
    if absent := [p for p in named if p not in tree.paths and not (tree.root / p).is_dir()]:
        run.emit(Notice(f"Not there yet, and so taken as new: {listed(absent)}."))
    if settings.max_cost and run.options.repair and not _is_priced(run):
        run.emit(Notice("max_cost limits nothing until price_input or price_output is set."))


def _is_priced(run: Run) -> bool:
    with suppress(UsageError):  # A plan of exact changes runs with no model configured.
        return run.services.model.profile.priced
    return True


def _is_boilerplate(path: str) -> bool:
    """Whether people put this file in a folder before there is any code."""
    return path.startswith((".", "README", "LICENSE", "AGENTS.md", "stepstack.toml"))


def _resume(run: Run, stack: Stack) -> None:
    """Restore the stack of a stopped run, and merge its work with the files as they are now."""
    record = run.record
    merged = run.work.merged_with(run.work.tree)
    lost = unified_diff(each for each in run.work.log.net("work") if each.path in merged.conflicts)
    stack.restore()
    with run.transaction():
        run.work.move_to(merged.tree)
        if record.follow_up:
            _begin(run, stack)
        else:
            _continue_stack(run, stack)
        if lost:
            record.set_aside = lost
            seen = (
                "This change of yours was not applied, because the user has edited the same lines "
                f"since. Keep the user's edits.\n{lost}"
            )
            text = f"Make the change again in {listed(merged.conflicts)}."
            started = Started(run.work.new_checkpoint(), seen=seen)
            stack.push(text, "redo", started, files=tuple(merged.conflicts))


def _continue_stack(run: Run, stack: Stack) -> None:
    """Let the stack go on, under the plan that the user has approved or edited, if any."""
    record = run.record
    if not stack.steps:
        stack.reopen_request()
    root = stack.steps[0]
    # A run that stopped before it had a plan to show is still only planning.
    approved_as_it_is = record.request.plan_only and root.progress.plan is not None
    if approved_as_it_is or run.options.plan is not None:
        record.request = replace(record.request, plan_only=False)
    if run.options.plan is not None:
        plan = parse_plan(run.options.plan)
        if len(stack.steps) > 1:
            run.work.roll_back(stack.steps[1].progress.start_checkpoint)
        while len(stack.steps) > 1:
            stack.pop(done=False)
        record.approved_steps = plan.size
        stack.begin_plan(plan, approved=True)
    elif approved_as_it_is and root.progress.plan:
        record.approved_steps = parse_plan(root.progress.plan.source).size
        root.log.append(PlanApproved())
    for step in stack.steps:
        step.log.append(Resumed())
