"""The calls of a plan that cost no model call."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from stepstack.context import look
from stepstack.core.changes import Contents
from stepstack.core.errors import InvalidReply
from stepstack.core.events import Activity
from stepstack.core.phrases import headline, listed
from stepstack.core.runs import Question
from stepstack.core.stops import RunStopped
from stepstack.core.tokens import clip
from stepstack.engine.judging import judge, refactor
from stepstack.engine.notes import add_note
from stepstack.engine.run import Run
from stepstack.journal.records import Refactoring, StepRecord
from stepstack.plan.interpreter import Call
from stepstack.plan.language import Value

LOOKS = frozenset({"read", "search", "files", "references", "ask"})
ACTS = frozenset({"do", "rename", "move", "delete", "defer", "answer"})
MOST_SEEN = 20
SEEN_TOKENS = 6000
OUTPUT_TOKENS = 2000


@dataclass(frozen=True)
class Effect:
    """What a call gives its plan, and what it does to the files."""

    result: Value = None
    contents: Contents = field(default_factory=dict)
    uncertain: tuple[str, ...] = ()


def perform(run: Run, step: StepRecord, call: Call) -> Effect:
    """The slow half of a call. It stores nothing, so it can be done again after a kill."""
    tree = run.work.tree
    given: Mapping[str, Any] = call.arguments
    run.front.emit(Activity(headline(call.text)))
    match call.name:
        case "read":
            return Effect(look.read(tree, given["path"], given.get("symbol")))
        case "search":
            return Effect([*look.search(tree, given["regex"], run.cancel)])
        case "files":
            return Effect([*look.files(tree, given["glob"])])
        case "references":
            return Effect([*look.references(run.services.index, tree, given["symbol"], run.cancel)])
        case "rename" | "move":
            if call.name == "move":
                _refuse_link(run, given["path"])
            after, uncertain = refactor(tree, call.name, *_old_and_new(call), run.cancel)
            contents = {path: after.read(path) for path in sorted(after.differing(tree))}
            return Effect([*contents], contents, uncertain)
        case "delete":
            return Effect(None, _deletion(run, given["path"]))
        case "run":
            return Effect(_command_output(run, step, given["command"]))
        case "check":
            problems = judge(run, step, full=True, goals=True).errors
            return Effect([f"{each.path}: {each.message}" for each in problems])
        case "ask":
            return Effect(_answer(run, Question(given["question"])))
    return Effect()


def record_effect(run: Run, step: StepRecord, call: Call, effect: Effect) -> None:
    """The quick half, which belongs inside `Run.saving`."""
    run.work.add(effect.contents)
    batch = run.work.mark
    match call.name:
        case "rename" | "move":
            old, new = _old_and_new(call)
            run.record.refactorings.append(Refactoring(batch, call.name, old, new))
            add_note(run.record, step, f"{call.text} changed {listed([*effect.contents])}.", batch)
            if effect.uncertain:
                doubt = f"{call.text} left uncertain references alone: {listed(effect.uncertain)}"
                add_note(run.record, step, doubt, batch)
                run.warn(doubt)
        case "delete":
            add_note(run.record, step, f"Deleted {listed([*effect.contents])}.", batch)
        case "defer":
            step.deferred = True
            step.note = f"{step.note} Left for later: {call.arguments['reason']}".strip()
        case "answer":
            step.answered, step.result = True, call.arguments["value"]
        case "ask":
            question = call.arguments["question"]
            add_note(run.record, step, f'Asked "{question}" The user said: {effect.result}')
        case "read" if not call.arguments.get("symbol"):
            # The prompt then shows the file as it is at that time.
            path = run.work.tree.resolve(str(call.arguments["path"]))
            step.files = list(dict.fromkeys([path, *step.files]))
        case _:
            seen = f"{call.text} gave:\n{clip(as_text(effect.result) or 'nothing', SEEN_TOKENS)}"
            step.seen = [*(old for old in step.seen if old != seen), seen][-MOST_SEEN:]


def as_text(value: Value) -> str:
    if isinstance(value, list):
        return "\n".join(map(as_text, value))
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _old_and_new(call: Call) -> tuple[str, str]:
    names = ("symbol", "new_name") if call.name == "rename" else ("path", "to")
    return str(call.arguments[names[0]]), str(call.arguments[names[1]])


def _refuse_link(run: Run, path: str) -> None:
    """Edits go through a link to its target, which a move or a deletion must not."""
    if (run.work.tree.root / path.replace("\\", "/")).is_symlink():
        raise InvalidReply(
            f"{path} is a link. Links are not moved or deleted; leave it to the user."
        )


def _deletion(run: Run, path: str) -> Contents:
    tree = run.work.tree
    _refuse_link(run, path)
    path = tree.resolve(path)
    if path not in tree.paths or not tree.visible(path):
        raise InvalidReply(f"{path} is not a file of the project, so it cannot be deleted.")
    return {path: None}


def _command_output(run: Run, step: StepRecord, command: str) -> str:
    sandbox, timeout = run.services.sandbox, run.services.settings.test_timeout
    if not (sandbox.confined or run.record.request.allow_unconfined):
        question = Question(f"There is no sandbox here. Run this? {command}", ("Run", "Refuse"))
        choice = run.front.ask(question, run.cancel)
        if choice is None:
            raise RunStopped(
                "approval",
                f"The model wants to run `{command}`, and there is no sandbox here. "
                "To allow it, resume with --yes.",
            )
        if choice != "Run":
            raise InvalidReply(f"The user refused to run `{command}`. Go on without it.")
    with sandbox.checkout(run.work.tree, run.cancel, for_model=True) as copy:
        result = copy.run(command, timeout=timeout, cancel=run.cancel)
    ending = "timed out" if result.timed_out else f"exit status {result.status}"
    if step.plan_approved and (result.status or result.timed_out):
        run.warn(f"`{command}` in the plan failed: {ending}.")
    run.services.redactor.learn(run.work.tree)
    output = run.services.redactor.scrub(result.output)
    return f"{clip(output, OUTPUT_TOKENS).rstrip()}\n[{ending}]".lstrip("\n")


def _answer(run: Run, question: Question) -> str:
    answer, run.orders.answer = run.orders.answer, None
    if answer is None:
        answer = run.front.ask(question, run.cancel)
    if answer is None:
        reason = f"The plan asks: {question.text} To reply, resume with --answer."
        raise RunStopped("approval", reason, question)
    return answer
