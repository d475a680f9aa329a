"""Connects a tool to its run: it builds the tool's context, asks for consent, stores the effect."""

from collections.abc import Sequence
from functools import partial

from stepstack.checks.setup_commands import PackagesMissing
from stepstack.core.errors import InvalidReply
from stepstack.core.events import ForTranscript, ToolOutput
from stepstack.core.evidence import Reproduction
from stepstack.core.findings import Verdict
from stepstack.core.runs import Question
from stepstack.core.stops import RunStopped
from stepstack.engine.checking import add_goals, check_tests, check_work
from stepstack.engine.formatting import format_step
from stepstack.engine.notes import add_note
from stepstack.engine.run import Run, Step
from stepstack.journal.entries import Performed
from stepstack.journal.records import Refactoring, RunRecord
from stepstack.tools.tool_protocol import Caller, Effect, Tool, ToolArguments, ToolContext

MOST_RESULT_TOKENS = 16_000
MOST_REPRODUCTIONS = 5
PLAN_CALL = ""
"""The id of a plan's call in events. A model's ids are never empty."""
_SEARCHES = ("grep", "rg", "find", "ls", "cat", "which", "diff", "git")


def tool_context(
    run: Run, step: Step, caller: Caller, label: str, call: str = PLAN_CALL
) -> ToolContext:
    def show_output(text: str) -> None:
        event = ToolOutput(call, text)
        run.emit(event if caller == "model" else ForTranscript(event))

    # A plan may run with no model configured, so only a model's call asks for the window.
    share = run.services.model.window // 8 if caller == "model" else MOST_RESULT_TOKENS
    return ToolContext(
        caller,
        label,
        run.record.request,
        run.cancel,
        run_id=run.record.id,
        in_approved_plan=step.progress.plan_approved,
        files_read=step.progress.files_read(run.work.tree),
        lines_read=partial(step.progress.lines_read, run.work.tree),
        result_tokens=min(share, MOST_RESULT_TOKENS),
        ask=partial(_ask_user, run, caller),
        check=partial(_check, run, step, caller),
        output=partial(_full_output, step),
        show_output=show_output,
    )


def require_permission(
    run: Run, tool: Tool, arguments: ToolArguments, context: ToolContext
) -> None:
    """Ask the user if the call needs consent. Stop the run if nobody can be asked."""
    permission = tool.permission(arguments, context)
    if permission is None:
        return
    choice = run.front.ask(permission.question, run.cancel)
    if choice is None:
        raise RunStopped("approval", permission.unanswered)
    if permission.remember and choice == permission.question.choices[1]:
        permission.remember()
    elif not permission.question.is_consent(choice):
        raise InvalidReply(permission.refused)


def store_effect(run: Run, step: Step, name: str, label: str, effect: Effect) -> Performed:
    """Apply the effect to the run, inside a transaction, and return its entry for the log."""
    before = run.work.checkpoint
    if run.record.request.mode != "ask":
        run.work.add(effect.contents, effect.executables)
        still = [path for path in run.record.discarded if path not in effect.restores]
        run.record.discarded = list(dict.fromkeys([*still, *effect.discards]))
    if effect.layer is not None:
        run.work.use_layer(effect.layer)
    checkpoint = run.work.checkpoint
    if effect.refactoring:
        run.record.refactorings.append(Refactoring(checkpoint, name, *effect.refactoring))
    for note in effect.notes:
        add_note(run.record, step.record, note, checkpoint if effect.contents else 0)
    if effect.ran and run.record.request.mode != "ask":
        _note_command(run.record, effect.ran, checkpoint)
    for warning in effect.warnings:
        run.warn(warning)
    add_goals(run, effect.goals)
    named = [effect.file_read, *effect.touched, *effect.contents]
    paths = tuple(dict.fromkeys(filter(None, named)))
    return Performed(
        name,
        label,
        effect.result,
        unsuccessful=effect.unsuccessful,
        informs=effect.informs,
        file_read=effect.file_read,
        read_up_to=effect.read_up_to,
        version=run.work.tree.users_version(paths[0]) if paths else "",
        paths=paths,
        changed=checkpoint != before,
        deferral=effect.deferral,
        answers=effect.answers,
    )


def _note_command(record: RunRecord, ran: Reproduction, checkpoint: int) -> None:
    """Keep a command's latest result, if it has ever failed and so reproduces something."""
    others = [each for each in record.reproductions if each[0].command != ran.command]
    is_search = ran.command.lstrip().partition(" ")[0] in _SEARCHES
    if (ran.status != 0 and not is_search) or len(others) < len(record.reproductions):
        record.reproductions = [*others, (ran, checkpoint)][-MOST_REPRODUCTIONS:]


def _ask_user(run: Run, caller: Caller, question: Question) -> str:
    answer, run.options.answer = run.options.answer, None
    if answer is None:
        answer = run.front.ask(question, run.cancel)
    if answer is None:
        reason = f"The {caller} asks: {question.text} To reply, resume with --answer."
        raise RunStopped("approval", reason, question)
    return answer


def _check(run: Run, step: Step, caller: Caller, tests: Sequence[str]) -> Verdict:
    try:
        format_step(run, step)
        return check_tests(run, tests) if tests else check_work(run, step, full=True, goals=True)
    except PackagesMissing as missing:
        if caller == "plan":
            raise
        raise InvalidReply(f"{missing.problem} Install with `run` and `network`.") from None


def _full_output(step: Step, number: int) -> str | None:
    results = (e for e in step.log.entries() if isinstance(e, Performed) and e.message)
    found = next((entry for at, entry in enumerate(results, 1) if at == number), None)
    return (found.full_output or None) if found else None
