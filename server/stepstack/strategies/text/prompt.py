"""A step's prompt, from stable parts to volatile ones, fitted to the window."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from stepstack.context.index.query import Query
from stepstack.context.instructions import project_instructions
from stepstack.context.render.selection import Selection, select
from stepstack.core.errors import UsageError
from stepstack.core.findings import Finding, Span
from stepstack.core.messages import Message
from stepstack.core.text import readable, split_lines
from stepstack.core.tokens import clip, estimate_tokens
from stepstack.engine.notes import notes_allowance, notes_text
from stepstack.engine.run import Run
from stepstack.journal.records import StepRecord
from stepstack.strategies.small.stub_failing_function import hide_failing_function
from stepstack.strategies.text.hints import with_hint
from stepstack.workspace.snapshot import Snapshot

LEAST_ROOM = 300
FRAMING_TOKENS = 160
"""Headings that appear only with their section, and the server's chat template."""


@dataclass(frozen=True)
class Prompt:
    messages: list[Message]
    max_tokens: int
    selection: Selection


class _Room:
    """Hands out the window's tokens."""

    def __init__(self, tokens: int) -> None:
        self.left = tokens

    def take(self, text: str, most: int) -> str:
        text = clip(text, min(most, self.left))
        self.left -= estimate_tokens(text)
        return text


def lists_requirements(text: str) -> bool:
    return len(re.findall(r"^\s*(?:[-*+•]|\d+[.)])\s", text, re.MULTILINE)) >= 3


def wants_plan(run: Run, step: StepRecord) -> bool:
    """Whether to ask for a plan outright, instead of leaving the choice to the model."""
    if step.depth >= run.services.settings.max_depth:
        return False
    if step.ladder.rung == "split":
        return True
    if step.kind != "request" or run.work.mark > step.mark:
        return run.record.request.plan_only
    return (
        run.record.request.plan_only
        or (run.services.domain.plan_first and not run.record.earlier_requests)
        or (run.small_model and lists_requirements(step.text))
    )


def tree_for(run: Run, step: StepRecord) -> Snapshot:
    """A fresh attempt does not see the code that failed."""
    afresh = step.ladder.rung in ("afresh", "split")
    return run.work.tree_at(step.ladder.floor) if afresh else run.work.tree


def build_prompt(run: Run, step: StepRecord) -> Prompt:
    services, record, ladder = run.services, run.record, step.ladder
    window, appetite = services.model.window, run.appetite
    tree = tree_for(run, step)
    requests = [*record.earlier_requests, *([record.request.text] if step.depth else [])]
    afresh = ladder.rung in ("afresh", "split")
    findings = ladder.floor_findings if afresh else ladder.findings
    failed = ladder.findings if afresh and ladder.findings != findings else []
    hidden = None
    if run.small_model and ladder.rung == "afresh" and findings:
        hidden = hide_failing_function(tree, findings[0])
    if hidden:
        tree, findings, failed = hidden.tree, [hidden.finding], []
    findings, failed = ([with_hint(each, tree) for each in some] for some in (findings, failed))
    fixed = {
        "rewrite": hidden.name if hidden else "",
        "small": run.small_model,
        "request": "\n\n".join(requests),
        "instruction": step.text,
        "kind": step.kind,
        "rung": ladder.rung,
        "wants_plan": wants_plan(run, step),
        "may_plan": step.depth < services.settings.max_depth,
        "from_scratch": record.from_scratch,
    }
    texts = {
        "notes": (notes_text(record), notes_allowance(window)),
        "feedback": (ladder.feedback, window // 6),
        "findings": (_described(findings, appetite.findings_shown), window // 6),
        "failed": (_described(failed, 1), window // 16),
        "focus": (_focus(tree, record.request.focus) if step.depth == 0 else "", window // 10),
        "arguments": (_arguments(step), window // 6),
        "guidance": (project_instructions(tree, [*step.files, *run.work.recent]), window // 8),
        "seen": (_latest_seen(step, window // 4), window // 4),
    }

    def messages(parts: dict[str, str]) -> list[Message]:
        return [
            Message.of("system", services.domain.render("rules.txt", **fixed, **parts)),
            Message.of("user", services.domain.render("step.txt", **fixed, **parts)),
        ]

    bare = _tokens(messages(dict.fromkeys([*texts, "code"], "")))
    room = _Room(window - min(window // 4, appetite.reply_tokens) - bare)
    if room.left < LEAST_ROOM:
        raise UsageError(
            f"The request is too long for the model's window of {window:,} tokens: with the rules "
            f"it takes about {bare:,}. Shorten it, split it into a plan file, or raise "
            "STEPSTACK_CONTEXT_TOKENS if the model has a larger window."
        )
    for_code = room.left // 3
    room.left -= for_code
    parts = {name: room.take(text, most) for name, (text, most) in texts.items()}
    budget = min(room.left + for_code, appetite.code_tokens)
    selection = select(services.index, tree, _query(run, step, findings), budget, run.cancel)
    whole = messages({**parts, "code": selection.text})
    max_tokens = min(window - _tokens(whole), appetite.reply_tokens * 2**ladder.cuts)
    return Prompt(whole, max_tokens, selection)


def _tokens(messages: Sequence[Message]) -> int:
    return sum(estimate_tokens(message.text) for message in messages) + FRAMING_TOKENS


def _query(run: Run, step: StepRecord, findings: Sequence[Finding]) -> Query:
    request = run.record.request
    spans = [request.focus] if request.focus and step.depth == 0 else []
    spans += step.suspects
    for finding in findings[: run.appetite.findings_shown]:
        spans += finding.frames
        if finding.path and finding.line:
            spans.append(Span(finding.path, finding.line, finding.line))
    named = [
        value
        for argument in step.arguments.values()
        for value in (argument if isinstance(argument, list) else [argument])
        if isinstance(value, str) and value in run.work.tree.paths
    ]
    return Query(
        text=step.text,
        background=request.text if step.depth else " ".join(run.record.earlier_requests),
        files=list(dict.fromkeys([*step.files, *named, *request.files])),
        spans=spans,
        recent=run.work.recent,
    )


def _described(findings: Sequence[Finding], most: int) -> str:
    lines = [_finding(finding) for finding in findings[:most]]
    if len(findings) > len(lines):
        lines.append(f"And {len(findings) - len(lines)} more.")
    return "\n\n".join(lines)


def _finding(finding: Finding) -> str:
    if finding.test.rpartition("::")[2] not in finding.detail:
        return f"{finding.test} fails:\n{finding.detail or finding.message}"
    place = ":".join(str(part) for part in (finding.path, finding.line) if part)
    return finding.detail or f"{place}: {finding.message}".lstrip(": ")


def _latest_seen(step: StepRecord, tokens: int) -> str:
    """In order. When they do not all fit, the earliest go."""
    kept = step.seen[-1:]
    for seen in reversed(step.seen[:-1]):
        if estimate_tokens("\n\n".join([seen, *kept])) > tokens:
            break
        kept.insert(0, seen)
    return "\n\n".join(kept)


def _arguments(step: StepRecord) -> str:
    return "\n".join(
        f"{name} = {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for name, value in step.arguments.items()
    )


def _focus(tree: Snapshot, span: Span | None) -> str:
    data = tree.read(span.path) if span and tree.visible(span.path) else None
    if span is None or data is None:
        return ""
    lines = "".join(split_lines(readable(data, span.path))[span.first - 1 : span.last]).rstrip()
    return f"{span.path}, line {span.first}:\n{lines}"
