"""The texts that every strategy's prompts are made of: notes, findings, arguments, the focus."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from stepstack.context.images import image_from, is_image
from stepstack.context.index.query import Query
from stepstack.context.render.selection import paths_in
from stepstack.core.errors import InvalidReply, UsageError
from stepstack.core.findings import Finding, Span
from stepstack.core.messages import Image, Message
from stepstack.core.phrases import listed
from stepstack.core.runs import Request
from stepstack.core.text import split_lines
from stepstack.core.tokens import clip, estimate_tokens
from stepstack.journal.records import Exchange, RunRecord, StepRecord
from stepstack.strategies.strategy_protocol import StepContext
from stepstack.workspace.snapshot import Snapshot

MOST_NOTE_TOKENS = 4000
MOST_NOTE_TOKENS_WITH_TOOLS = 24_000
MOST_MENTIONED_IMAGES = 4
LEAST_ROOM = 300
FRAMING_TOKENS = 160
"""Headings that appear only with their section, and the server's chat template."""


class Room:
    """Hands out the tokens of a window to the sections of a prompt."""

    def __init__(self, window: int, reply: int, fixed: int) -> None:
        """`fixed` counts what is never cut: the rules, the request and the instruction."""
        self.left = window - reply - fixed
        if self.left < LEAST_ROOM:
            raise UsageError(
                f"The request is too long for the model's window of {window:,} tokens: with the "
                f"rules it takes about {fixed:,}. Shorten it, split it into a plan file, or raise "
                "STEPSTACK_CONTEXT_TOKENS if the model has a larger window."
            )

    def take(self, text: str, most: int) -> str:
        """Return the text, cut to `most` tokens and to the room that is left."""
        text = clip(text, min(most, self.left))
        self.left -= estimate_tokens(text)
        return text


def prompt_tokens(messages: Sequence[Message]) -> int:
    return sum(estimate_tokens(message.text) for message in messages) + FRAMING_TOKENS


def notes_text(run: RunRecord) -> str:
    return "\n".join(filter(None, [run.summary, *(f"- {note.text}" for note in run.notes)]))


def notes_allowance(run: RunRecord, window: int) -> int:
    """Return how many tokens of a window the notes may take."""
    return min(window // 7, MOST_NOTE_TOKENS_WITH_TOOLS if run.used_tools else MOST_NOTE_TOKENS)


def history_text(history: Sequence[Exchange], tokens: int) -> str:
    """Write the earlier requests and answers. If they do not all fit, the earliest are left out."""
    kept: list[str] = []
    for each in reversed(history):
        lines = [f"User: {each.request}"]
        lines += [f"You: {each.message}"] if each.message else []
        lines += [f"(You changed {listed(each.changed, 20)}.)"] if each.changed else []
        text = clip("\n".join(lines), tokens if kept else tokens * 3 // 4)
        if kept and tokens < LEAST_ROOM // 3:
            break
        tokens -= estimate_tokens(text) + 2
        kept.insert(0, text)
    return "\n\n".join(kept)


def named_images(request: Request, tree: Snapshot) -> list[Image]:
    """Return the images that were given with the request."""
    try:
        return [image_from(path, (tree.root / path).read_bytes()) for path in request.images]
    except (OSError, InvalidReply) as error:
        raise UsageError(f"An image of the request cannot be shown: {error}") from None


def mentioned_images(request: Request, tree: Snapshot) -> list[Image]:
    """Return the project's images whose paths are in the request's text."""
    images: list[Image] = []
    for path in paths_in(request.text, tree):
        if is_image(path) and path not in request.images and len(images) < MOST_MENTIONED_IMAGES:
            with suppress(InvalidReply):
                images.append(replace(image_from(path, tree.read(path) or b""), optional=True))
    return images


def findings_text(findings: Sequence[Finding], most: int) -> str:
    """Describe the first `most` findings for a model, and count the others."""
    lines = [_finding_text(finding) for finding in findings[:most]]
    if len(findings) > len(lines):
        lines.append(f"And {len(findings) - len(lines)} more.")
    return "\n\n".join(lines)


def findings_reason(findings: Sequence[Finding]) -> str:
    """Say in one line, for the user, that the checks fail."""
    first, more = findings[0], len(findings) - 1
    reason = f"{first.path}: {first.message}" if first.path else first.message
    return f"The checks fail: {reason}" + (f" (and {more} more)" if more else "")


def arguments_text(step: StepRecord) -> str:
    """List the values that the parent's plan passed to the step."""
    return "\n".join(
        f"{name} = {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in step.arguments.items()
    )


def focus_text(tree: Snapshot, span: Span | None) -> str:
    """Quote the lines that the user's cursor or selection was on."""
    if span is None or not tree.visible(span.path) or tree.read(span.path) is None:
        return ""
    lines = "".join(split_lines(tree.text(span.path))[span.first - 1 : span.last]).rstrip()
    return f"{span.path}, line {span.first}:\n{lines}"


def message_text(message: Request, tree: Snapshot, most_findings: int = 10) -> str:
    """Write a message that came after the run began, with what the user attached to it."""
    focus = focus_text(tree, message.focus)
    parts = [
        message.text,
        f"Files: {listed(message.files, 20)}" if message.files else "",
        f"The user points at {clip(focus, 1000)}" if focus else "",
        clip(findings_text(message.findings, most_findings), 1000),
    ]
    return "\n\n".join(filter(None, parts))


def query_for(
    context: StepContext,
    findings: Sequence[Finding],
    files: Sequence[str],
    suspects: Sequence[Span] = (),
) -> Query:
    """Describe the code that the step should be shown."""
    step, request = context.step, context.run.request
    spans = [request.focus] if request.focus and step.depth == 0 else []
    spans += suspects
    for finding in findings:
        spans += finding.frames
        if finding.path and finding.line:
            spans.append(Span(finding.path, finding.line, finding.line))
    named = [
        value
        for argument in step.arguments.values()
        for value in (argument if isinstance(argument, list) else [argument])
        if isinstance(value, str) and value in context.work.tree.paths
    ]
    return Query(
        text=step.text,
        background=request.text if step.depth else " ".join(context.run.earlier_requests),
        files=list(dict.fromkeys([*files, *named, *request.files])),
        spans=spans,
        recent=context.work.recent,
    )


def _finding_text(finding: Finding) -> str:
    if finding.test.rpartition("::")[2] not in finding.detail:
        return f"{finding.test} fails:\n{finding.detail or finding.message}"
    place = ":".join(str(part) for part in (finding.path, finding.line) if part)
    return finding.detail or f"{place}: {finding.message}".lstrip(": ")
