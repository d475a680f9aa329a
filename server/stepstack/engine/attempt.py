"""One attempt at a step: ask the model, then apply what it said."""

import re
from collections import Counter
from contextlib import suppress

from stepstack.core.changes import Contents
from stepstack.core.errors import InvalidReply, WindowOverflow
from stepstack.core.events import Activity, Notice
from stepstack.core.text import decode
from stepstack.core.tokens import clip
from stepstack.edits.apply.apply_reply import Applied, Scope, apply_reply
from stepstack.edits.parse.reply import Reply, parse_reply
from stepstack.engine import ladder
from stepstack.engine.calls import model_call
from stepstack.engine.notes import summarise_if_overflowing
from stepstack.engine.run import Run
from stepstack.journal.records import Aim, StepRecord
from stepstack.plan.language import Plan, parse_plan
from stepstack.strategies.small.copied_examples import without_echoes
from stepstack.strategies.small.focused_fix.prompts import aimed_prompt
from stepstack.strategies.small.focused_fix.reading import read_aimed_reply
from stepstack.strategies.text.prompt import build_prompt, tree_for, wants_plan
from stepstack.syntax import comments
from stepstack.workspace.snapshot import Snapshot

MOST_OVERFLOWS = 5
RUNAWAY_REPEATS = 12
_LIST_ITEM = re.compile(r"^\s*\d+[.)]\s", re.MULTILINE)


def ask(run: Run, step: StepRecord) -> None:
    run.budget.require_call()
    for tries_left in reversed(range(MOST_OVERFLOWS)):
        try:
            summarise_if_overflowing(run, step)
            return _ask(run, step)
        except WindowOverflow:
            if not tries_left:
                raise
            window = run.services.model.window
            run.front.emit(Notice(f"The prompt was too long. Fitting it to {window:,} tokens."))
    return None


def _ask(run: Run, step: StepRecord) -> None:
    if step.ladder.aims:
        _ask_aimed(run, step, step.ladder.aims[0])
        return
    run.front.emit(Activity("Finding the code"))
    prompt = build_prompt(run, step)
    run.front.emit(Activity("Asking the model"))
    with model_call(
        run,
        step,
        prompt.messages,
        max_tokens=prompt.max_tokens,
        temperature=ladder.temperature(step.ladder),
        stop=is_runaway if run.small_model else None,
    ) as completion:
        if completion.truncated or (run.small_model and is_runaway(completion.text)):
            reason = "Your reply was too long and was cut off, so none of it was used. Write less."
            ladder.after_refusal(step.ladder, reason, completion.text)
            step.ladder.cuts += 1
            if step.ladder.cuts > 1:
                step.ladder.rung = "split"
            return
        asked = " ".join([*run.record.earlier_requests, run.record.request.text])
        step.reply = without_echoes(completion.text, asked, run.work.tree.paths)
        step.phase = "apply"
        step.shown, step.shown_whole = [*prompt.selection.files], sorted(prompt.selection.whole)
        step.good_calls.append(run.record.calls)


def _ask_aimed(run: Run, step: StepRecord, aim: Aim) -> None:
    run.front.emit(Activity(f"Asking the model about {aim.span.path}:{aim.span.first}"))
    prompt = aimed_prompt(run, step, aim)
    with model_call(
        run,
        step,
        prompt.messages,
        max_tokens=prompt.max_tokens,
        temperature=aim.temperature,
        stop=prompt.stop,
    ) as completion:
        text = completion.text
        # Of a reply that was cut off, only the blocks that it closed are whole.
        step.reply = "".join(text.rpartition("\n```\n")[:2]) if completion.truncated else text
        step.phase, step.shown, step.shown_whole = "apply", [aim.span.path], []
        step.good_calls.append(run.record.calls)


def is_runaway(text: str) -> bool:
    """A small model that writes one line over and over does not stop by itself."""
    lines = [line for line in text.splitlines()[-4 * RUNAWAY_REPEATS :] if len(line.strip()) > 20]
    return bool(lines) and Counter(lines).most_common(1)[0][1] >= RUNAWAY_REPEATS


def read_reply(run: Run, step: StepRecord) -> tuple[Reply, Applied | None, Plan | None]:
    """The step's reply with its edits and its plan. Raises InvalidReply if it cannot be used."""
    if step.ladder.aims:
        if step.ladder.traced != run.work.tree.digest:
            raise InvalidReply("The files have changed since the model was asked.")
        aimed = read_aimed_reply(run.work.tree, step.ladder.aims[0], step.reply)
        return Reply("", None, ()), aimed, None
    reply = parse_reply(step.reply)
    pasted = step.shown is None
    source = reply.plan
    asked_for_plan = not pasted and (wants_plan(run, step) or step.kind == "review")
    if source is None and asked_for_plan and not reply.has_edits and _LIST_ITEM.search(reply.prose):
        source = reply.prose
    plan = parse_plan(source) if source is not None else None
    if run.record.request.plan_only:
        return reply, None, plan or _single_step(step)
    if not reply.has_edits:
        if plan is None and step.kind != "review":
            raise InvalidReply(
                "The reply holds no edit. Write a file's path, then a fenced code block."
            )
        return reply, None, plan
    applied = apply_reply(reply, tree_for(run, step), Scope(step.shown, step.shown_whole))
    if run.small_model:
        _refuse_stray_methods(run.work.tree.base, applied.contents)
    return reply, applied, plan


def _refuse_stray_methods(base: Snapshot, contents: Contents) -> None:
    """Small models leave out the class line, which in a new file nothing can make up for."""
    for path, data in contents.items():
        stray = re.search(rb"^(?:async )?def (\w+)\(self\b", data or b"", re.MULTILINE)
        if stray and path.endswith(".py") and base.read(path) is None:
            raise InvalidReply(
                f"{stray[1].decode()} takes self, but {path} has no class around it. "
                "Write the class line, with the methods indented under it."
            )


def _single_step(step: StepRecord) -> Plan:
    """A model that edits when asked for a plan sees the request as one step."""
    return parse_plan(f"do({step.text!r})")


def note_of(run: Run, reply: Reply) -> str:
    if run.small_model and not run.services.domain.plan_first:
        return ""  # Its prose about code says nothing that the list of changes does not.
    prose = clip(" ".join(reply.prose.split()), run.services.domain.note_tokens)
    return " ".join(prose.split())


def only_reverted(run: Run, step: StepRecord) -> bool:
    """Whether a repair got rid of its findings by undoing all that was asked for."""
    if not (step.edited and step.ladder.findings) or step.answered:
        return False
    base = run.work.tree.base
    changes = run.work.tree.changes() if step.kind == "mend" else run.work.since(step.mark)
    removal = without_request_comment(run, base)
    return all(c.path in removal and c.after == removal[c.path] for c in changes)


def without_request_comment(run: Run, tree: Snapshot) -> Contents:
    """The `ai:` comment that made the request goes with the edit that fulfils it."""
    focus = run.record.request.focus
    original, current = (t.read(focus.path) if focus else None for t in (tree.base, tree))
    if focus is None or original is None or current is None:
        return {}
    before = comments.ai_comments(focus.path, decode(original, focus.path).text)
    asked = [c.text for c in before if c.first <= focus.last and focus.first <= c.last]
    decoded = decode(current, focus.path)
    alike = [c for c in comments.ai_comments(focus.path, decoded.text) if c.text in asked]
    if alike and len(alike) >= sum(comment.text in asked for comment in before):
        nearest = min(alike, key=lambda comment: abs(comment.first - focus.first))
        with suppress(InvalidReply):
            return {focus.path: decoded.encode(comments.without(decoded.text, nearest))}
    return {}
