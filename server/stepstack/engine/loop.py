"""The loop. Each turn makes one move on the top step, as the step's log calls for.

    ask    The strategy turns the log into a request, and the model replies, unless the strategy
           can act without one.
    read   The strategy turns the reply into edits, a plan or tool calls, or rejects it.
    call   The next tool call is made. After the last one the step asks again.
    plan   The plan's next call is made, or its next step is pushed.
    check  The checks run. Green pops the step; red goes into the log, and the step asks again.

Every move ends by storing what it did, so a killed run goes on from its last move.
"""

from dataclasses import replace

from stepstack.core.errors import InvalidReply
from stepstack.core.events import ForTranscript, ReplyRead
from stepstack.core.findings import Finding
from stepstack.core.phrases import headline, listed
from stepstack.core.stops import RunStopped
from stepstack.edits.request_comment import without_request_comment
from stepstack.engine import notes
from stepstack.engine.checking import check_goals, check_step
from stepstack.engine.failed_attempts import give_up, record_failure, reject
from stepstack.engine.formatting import format_step
from stepstack.engine.model_calls import ask_model
from stepstack.engine.plans import follow_plan
from stepstack.engine.run import Run, Step
from stepstack.engine.stack import Stack
from stepstack.engine.tool_calls import make_tool_calls
from stepstack.journal.entries import ChecksFailed, Performed, Rejected, Started, UserSaid
from stepstack.plan.plan_values import as_text
from stepstack.strategies.sections import message_text, named_images
from stepstack.strategies.strategy_protocol import Actions, GiveUp, Restart
from stepstack.syntax.requirement_lists import lists_requirements


def run_loop(run: Run, stack: Stack) -> None:
    """Work until the stack is empty. Raises RunStopped or RunPaused if it cannot go on."""
    moves = {"ask": ask, "read": read, "call": make_tool_calls, "plan": follow_plan, "check": check}
    while stack.steps:
        run.cancel.check()
        moves[stack.top.progress.phase](run, stack, stack.top)


def ask(run: Run, stack: Stack, step: Step) -> None:
    """Call the model, unless the strategy gives up."""
    _take_user_messages(run, step)
    decision = run.strategy(step).after_failure(step.log)
    if decision.reason and not run.options.repair:
        raise RunStopped("checks", decision.reason)
    if isinstance(decision, GiveUp):
        give_up(run, stack, step, decision)
        return
    if step.progress.needs_goal_check:
        check_goals(run, step)
    if entries := run.strategy(step).reuse_failed_replies(run.context(step)):
        with run.transaction():
            step.log.append(*entries)
    if actions := run.strategy(step).actions_without_model(run.context(step)):
        if actions.plan:  # It is the user's own list, so its steps earn calls as approved ones do.
            run.record.approved_steps = max(run.record.approved_steps, actions.plan.size)
        _act(run, stack, step, actions, "")
    else:
        ask_model(run, step)


def read(run: Run, stack: Stack, step: Step) -> None:
    """Apply the latest reply's edits, and start its plan or its tool calls."""
    strategy, context, reply = run.strategy(step), run.context(step), step.progress.reply
    assert reply is not None
    words = strategy.words(context, reply)
    run.record.message = words or run.record.message
    try:
        outcome = strategy.actions(context, reply)
    except InvalidReply as error:
        outcome = Rejected("invalid", str(error))
    if isinstance(outcome, Rejected):
        run.emit(ForTranscript(ReplyRead(words, rejected=True)))
        reject(run, stack, step, outcome)
    elif isinstance(outcome, Actions):
        _act(run, stack, step, outcome, words)
    else:
        with run.transaction():
            step.log.append(outcome)


def _act(run: Run, stack: Stack, step: Step, actions: Actions, words: str) -> None:
    with run.transaction():
        if isinstance(decision := run.strategy(step).after_failure(step.log), Restart):
            run.work.roll_back(decision.checkpoint)
        changes = run.work.tree.changes_to(actions.edits, {})
        plan = actions.plan.source if actions.plan else ""
        run.emit(ForTranscript(ReplyRead(words, changes, plan)))
        run.work.add(actions.edits)
        run.record.used_tools |= actions.entry.calls_tools
        step.log.append(actions.entry)
        if actions.plan:
            stack.begin_plan(actions.plan)


def check(run: Run, stack: Stack, step: Step) -> None:
    """Run the checks, and pop the step if they pass."""
    if objection := run.strategy(step).objection(run.context(step)):
        reject(run, stack, step, objection)
        return
    is_request = step.record.kind == "request"
    if is_request and run.work.tree.changes():
        with run.transaction():
            focus, words = run.record.request.focus, run.record.all_requests
            run.work.add(without_request_comment(run.work.tree, focus, words))
    not_formatted = format_step(run, step)
    if findings := check_step(run, step):
        _handle_findings(run, stack, step, findings)
        return
    if is_request and _take_user_messages(run, step):
        return
    # Said only now, since a formatter also fails on code that is about to be fixed.
    for problem in not_formatted if is_request else ():
        run.warn(problem)
    if is_request and _needs_review(run, step):
        _push_review(run, stack, step)
    elif is_request and (advice := _advice(run, step)):
        reject(run, stack, step, advice)
    else:
        finish(run, stack, step)


def _advice(run: Run, step: Step) -> Rejected | None:
    """Return what the strategy says of the evidence, if the model can still be asked."""
    verdict = run.record.verdict
    if not (verdict and verdict.evidence and verdict.outcome != "untested"):
        return None
    may_ask = run.options.repair and run.budget.allows_call()
    if not may_ask or step.progress.plan_approved or not run.work.tree.overlay:
        return None
    return run.strategy(step).advice(run.context(step), verdict.evidence)


def _handle_findings(run: Run, stack: Stack, step: Step, findings: list[Finding]) -> None:
    progress, checkpoint = step.progress, run.work.checkpoint
    if step.record.kind == "request" and not (progress.edited or progress.answered):
        # The request's own model wrote none of this, so a new step gets the findings.
        started = Started(checkpoint, tuple(findings), fixes_checks=True)
        stack.push(run.services.domain.render("mend.txt"), "mend", started)
    else:
        record_failure(run, step, ChecksFailed(tuple(findings), run.work.tree.digest, checkpoint))


def _take_user_messages(run: Run, step: Step) -> bool:
    """Move what the user has sent meanwhile into the log. Return whether there was anything."""
    if not (run.options.repair and run.journal.inbox(run.record.id)):
        return False
    with run.transaction():
        for message in run.journal.inbox(run.record.id, remove=True):
            text, request = message_text(message, run.work.tree), run.record.request
            step.log.append(UserSaid(text, tuple(named_images(message, run.work.tree))))
            notes.note_user_message(run.record, text)
            run.record.request = replace(
                request,
                files=tuple(dict.fromkeys([*request.files, *message.files])),
                images=(*request.images, *message.images),
                allow=tuple(dict.fromkeys([*request.allow, *message.allow])),
            )
    return True


def _needs_review(run: Run, step: Step) -> bool:
    """Whether a large request in an empty folder has yet to be compared with its result."""
    record = run.record
    large = record.last_step > step.record.id or lists_requirements(step.record.text)
    due = record.from_scratch and not record.reviewed and record.request.mode != "ask"
    return due and large and run.options.repair


def _push_review(run: Run, stack: Stack, step: Step) -> None:
    changes = run.work.since(step.progress.start_checkpoint)
    files = run.strategy(step).files_to_review([each.path for each in changes if each.after])
    with run.transaction():
        run.record.reviewed = True
        stack.push(run.services.domain.render("review.txt"), "review", files=tuple(files))


def finish(run: Run, stack: Stack, step: Step) -> None:
    """Pop a step that passed, and hand its note or its answer to its parent."""
    progress, kind, remarks = step.progress, step.record.kind, step.progress.accepted.remarks
    changed = [change.path for change in run.work.since(progress.start_checkpoint)]
    summary = f"Changed {listed(changed)}." if changed else "Changed nothing."
    has_value = progress.answered and progress.result is not None
    answer = as_text(progress.result) if has_value else ""
    # A model with tools writes its note for the later steps as its answer.
    said = headline(answer, 8000 if progress.accepted.calls_tools else 240)
    note = " ".join(filter(None, [progress.note, said, summary, *remarks]))
    kept_calls = tuple(run.strategy(step).kept_calls(step.log))
    with run.transaction():
        for remark in remarks:
            run.warn(remark)
        stack.pop(done=True, note=note, kept_calls=kept_calls)
        if kind == "request":
            run.record.answer = answer
            if answer not in run.record.message:
                words = progress.note and run.record.message  # Those of the answer's own turn.
                run.record.message = f"{words}\n\n{answer}".strip()
            return
        notes.note_step(run.record, step.record, note)
        if kind == "redo":
            run.record.set_aside = ""
        if kind in ("planned", "second-try"):
            result = progress.result if progress.answered else note
            stack.return_to_plan(Performed("do", step.record.text, result, paths=tuple(changed)))
