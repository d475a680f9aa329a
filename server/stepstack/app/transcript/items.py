"""Makes transcript items, and cuts them to a size that can be stored and shown."""

import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from stepstack.core.changes import FileChange
from stepstack.core.diff import hunks
from stepstack.core.phrases import counted
from stepstack.core.runs import Request, RunReport
from stepstack.core.text import is_binary, printable
from stepstack.core.transcript import (
    ChangedFile,
    ChecksItem,
    Item,
    OutcomeItem,
    QuestionItem,
    StepsItem,
    ToolItem,
    UserItem,
)

LONGEST_TEXT = 100_000
LONGEST_TOOL_TEXT = 8000
LONGEST_ARGUMENT = 2000
LONGEST_DETAIL = 500
MOST_FINDINGS = 20


def new_id() -> str:
    """Return an item's id. It is random, since several processes may add to a conversation."""
    return secrets.token_hex(6)


def steps_id(run: str) -> str:
    return f"{run}-steps"


def user_item(run: str, request: Request) -> UserItem:
    labels = list(request.files)
    if focus := request.focus:
        lines = f"{focus.first}" + (f"-{focus.last}" if focus.last > focus.first else "")
        labels = [f"{focus.path}:{lines}", *(path for path in labels if path != focus.path)]
    if request.findings:
        labels.append(counted(len(request.findings), "problem"))
    labels += [path.replace("\\", "/").rpartition("/")[2] for path in request.images]
    return UserItem(new_id(), run, request.text, tuple(labels))


def outcome_item(report: RunReport, earlier_outcomes: int) -> OutcomeItem:
    changes = () if report.undone else report.proposed or report.delivered
    return OutcomeItem(
        f"{report.run}-outcome-{earlier_outcomes}",
        report.run,
        report.status,
        report.reason,
        report.waiting_for,
        report.stop_code,
        None if report.undone else report.verdict,
        report.evidence_line,
        tuple(map(_changed_file, changes)),
        report.calls,
        report.cost,
        report.seconds,
        report.fix,
        () if report.undone else report.notes,
    )


def argument_of(arguments: str, name: str) -> object:
    """Return one argument of a call, or None if the model wrote none or no JSON object."""
    with suppress(ValueError, RecursionError, AttributeError):
        return json.loads(arguments, strict=False).get(name)
    return None


def fit_to_keep(item: Item, scrub: Callable[[str], str]) -> Item:
    """Return the item without secrets, and with its long parts cut."""

    def clean(text: str, most: int = LONGEST_TEXT) -> str:
        return _cut(scrub(printable(text)), most)

    match item:
        case StepsItem():
            # The strategy's notes are long, and every change of a step sends them all again.
            steps = (
                replace(step, note=_cut(step.note, LONGEST_DETAIL))
                if len(step.note) > LONGEST_DETAIL
                else step
                for step in item.steps
            )
            return replace(item, steps=tuple(steps))
        case ToolItem():
            return replace(
                item,
                label=clean(item.label),
                arguments=_cleaned_json(item.arguments, lambda t: clean(t, LONGEST_ARGUMENT)),
                text=clean(item.text, LONGEST_TOOL_TEXT),
            )
        case ChecksItem():
            findings = (
                replace(each, detail=_cut(each.detail, LONGEST_ARGUMENT))
                for each in item.findings[:MOST_FINDINGS]
            )
            return replace(item, findings=tuple(findings))
        case QuestionItem():
            answer = item.answer and clean(item.answer)
            return replace(item, text=clean(item.text), answer=answer)
        case OutcomeItem():
            return replace(item, text=clean(item.text), notes=tuple(map(clean, item.notes)))
    return replace(item, text=clean(item.text))


def _cut(text: str, most: int) -> str:
    if len(text) <= most:
        return text
    half = most // 2 - 25
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters left out]\n{text[-half:]}"


def _cleaned_json(written: str, clean: Callable[[str], str]) -> str:
    """Clean each string of a JSON text, so that it is still JSON afterwards."""

    def cleaned(value: object) -> object:
        if isinstance(value, dict):
            return {name: cleaned(each) for name, each in value.items()}
        if isinstance(value, list):
            return [*map(cleaned, value)]
        return clean(value) if isinstance(value, str) else value

    with suppress(ValueError, RecursionError):
        text = json.dumps(cleaned(json.loads(written or "{}", strict=False)), ensure_ascii=False)
        if len(text) <= LONGEST_TOOL_TEXT:
            return text
    return json.dumps({"text": clean(written)}, ensure_ascii=False)


def _changed_file(change: FileChange) -> ChangedFile:
    before, after = change.before or b"", change.after or b""
    if is_binary(before) or is_binary(after):
        return ChangedFile(change.path, 0, 0)
    changed = hunks(before.splitlines(keepends=True), after.splitlines(keepends=True))
    added, removed = sum(len(h.new) for h in changed), sum(len(h.old) for h in changed)
    return ChangedFile(change.path, added, removed)
