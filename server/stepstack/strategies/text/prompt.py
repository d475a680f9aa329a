"""Builds a step's text prompt, from stable parts to volatile ones, fitted to the window."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from stepstack.context.instructions import project_instructions
from stepstack.context.render.selection import select
from stepstack.core.findings import Finding
from stepstack.core.messages import Message, ModelRequest, Text
from stepstack.core.tokens import clip, estimate_tokens
from stepstack.journal.records import RunRecord
from stepstack.strategies import sections
from stepstack.strategies.resources import Resources
from stepstack.strategies.strategy_protocol import Prompt, StepContext
from stepstack.strategies.text.attempts import Attempts
from stepstack.strategies.text.hints import with_hint
from stepstack.workspace.snapshot import Snapshot

TEMPERATURES = {"first": 0.1, "retry": 0.4, "restart": 0.8, "split": 0.4}
_RUNGS = {"first": "first", "retry": "repair", "restart": "afresh", "split": "split"}
"""Each approach, as the templates' variable `rung` spells it."""


@dataclass(frozen=True)
class PromptContent:
    """What the strategy has chosen to show and to ask for."""

    tree: Snapshot
    findings: Sequence[Finding]
    undone_findings: Sequence[Finding]
    """What the attempt that is being replaced had broken."""
    wants_plan: bool
    is_question: bool = False
    small: bool = False
    rewrite: str = ""
    """The name of a function whose body is hidden, and is to be written again."""
    stop: Callable[[str], bool] | None = None


def build_prompt(
    resources: Resources, context: StepContext, attempts: Attempts, content: PromptContent
) -> Prompt:
    step, run, tree = context.step, context.run, content.tree
    window, profile = resources.model.window, resources.model.profile
    findings, undone = (
        [with_hint(each, tree) for each in some]
        for some in (content.findings, content.undone_findings)
    )
    files = list(dict.fromkeys([*attempts.files, *step.files]))
    fixed = {
        "rewrite": content.rewrite,
        "small": content.small,
        "request": _requests(run, step.depth > 0, window // 4 // max(len(run.earlier_requests), 2)),
        "instruction": step.text,
        "kind": step.kind,
        "rung": _RUNGS[attempts.approach],
        "wants_plan": content.wants_plan,
        "may_plan": step.depth < resources.settings.max_depth,
        "from_scratch": run.from_scratch,
    }
    focus = sections.focus_text(tree, run.request.focus) if step.depth == 0 else ""
    texts = {
        "notes": (sections.notes_text(run), sections.notes_allowance(run, window)),
        "feedback": (attempts.feedback, window // 6),
        "findings": (sections.findings_text(findings, profile.findings_shown), window // 6),
        "failed": (sections.findings_text(undone, 1), window // 16),
        "focus": (focus, window // 10),
        "arguments": (sections.arguments_text(step), window // 6),
        "guidance": (project_instructions(tree, [*files, *context.work.recent]), window // 8),
        "seen": (_latest_seen(attempts.seen, window // 4), window // 4),
    }

    asks = content.is_question
    rules, task = ("question.txt", "question_step.txt") if asks else ("rules.txt", "step.txt")
    images = sections.named_images(run.request, tree)

    def messages(parts: dict[str, str]) -> list[Message]:
        return [
            Message.of("system", resources.domain.render(rules, **fixed, **parts)),
            Message("user", (Text(resources.domain.render(task, **fixed, **parts)), *images)),
        ]

    bare = sections.prompt_tokens(messages(dict.fromkeys([*texts, "code"], "")))
    room = sections.Room(window, min(window // 4, profile.reply_tokens), bare)
    for_code = room.left // 3
    room.left -= for_code
    parts = {name: room.take(text, most) for name, (text, most) in texts.items()}
    budget = min(room.left + for_code, profile.code_tokens)
    shown = findings[: profile.findings_shown]
    query = sections.query_for(context, shown, files, attempts.trace.suspects)
    selection = select(resources.index, tree, query, budget, context.cancel)
    whole = messages({**parts, "code": selection.text})
    reply = min(window - sections.prompt_tokens(whole), profile.reply_tokens * 2**attempts.cuts)
    request = ModelRequest(whole, reply, TEMPERATURES[attempts.approach], stop=content.stop)
    return Prompt(request, tuple(selection.files), tuple(sorted(selection.whole)))


def _requests(run: RunRecord, with_current: bool, answer_tokens: int) -> str:
    """Write the latest earlier requests, each with its answer, and then the current one."""
    answers = {each.request: clip(each.message, answer_tokens) for each in run.history}
    earlier = [
        f"{text}\n(You replied: {answers[text]})" if answers.get(text) else text
        for text in run.earlier_requests
    ]
    return "\n\n".join([*earlier, *([run.request.text] if with_current else [])])


def _latest_seen(seen: Sequence[str], tokens: int) -> str:
    """Join the results in their order, leaving out the earliest if they do not all fit."""
    kept = [*seen[-1:]]
    for result in reversed(seen[:-1]):
        if estimate_tokens("\n\n".join([result, *kept])) > tokens:
            break
        kept.insert(0, result)
    return "\n\n".join(kept)
