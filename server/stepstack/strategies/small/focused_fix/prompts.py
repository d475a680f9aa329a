"""Builds a focused fix's prompt. Those for one place share a prefix, so that caches hit."""

import re
import textwrap
from collections.abc import Callable
from functools import partial

from stepstack.context.instructions import project_instructions
from stepstack.context.source import Source
from stepstack.core.findings import Finding
from stepstack.core.messages import Message, ModelRequest
from stepstack.core.tokens import clip, estimate_tokens
from stepstack.journal.entries import FocusedFix
from stepstack.strategies.resources import Resources
from stepstack.strategies.small.focused_fix.function_context import surroundings
from stepstack.strategies.small.focused_fix.function_view import description, function_code
from stepstack.strategies.small.focused_fix.quoted_tests import (
    calls_in_tests,
    failing_tests,
    failure_text,
)
from stepstack.strategies.small.focused_fix.read_reply import clause_of, function_of
from stepstack.strategies.small.focused_fix.replace_body import has_left_the_function
from stepstack.strategies.small.focused_fix.replace_clause import holds_a_clause
from stepstack.strategies.small.focused_fix.statement_view import Closeup
from stepstack.strategies.small.runaway import is_runaway
from stepstack.strategies.strategy_protocol import StepContext
from stepstack.strategies.text.attempts import Attempts
from stepstack.syntax.outline import Definition, docstring_end
from stepstack.workspace.snapshot import Snapshot

Render = Callable[[str, dict[str, str], str], list[Message]]
"""Takes a template, its values and the opening of the reply."""

REASON_TOKENS = 200
BODY_TOKENS = 500
CODE_TOKENS = 800
# Unless its reply begins by promising code, a small model often ends it after the explanation.
_REVIEW_OPENING = (
    "Here are the cause, in one sentence, and the corrected function.\n\nThe bug is that"
)
_OUTLINE_OPENING = "Here are the plan and the code.\n\n1. `{name}` has to"


def focused_request(
    resources: Resources, context: StepContext, attempts: Attempts, fix: FocusedFix
) -> ModelRequest:
    """Build the request for one fix. Its last message is the opening of the reply."""
    render = partial(_messages, resources, context, fix)
    for_code = _for_function if fix.prompt_style in ("review", "restate") else _for_body
    return (for_code if fix.at_body else _for_clause)(context.work.tree, attempts, fix, render)


def _for_clause(
    tree: Snapshot, attempts: Attempts, fix: FocusedFix, render: Render
) -> ModelRequest:
    view, blanked = clause_of(tree, fix), fix.prompt_style == "refill"
    values = {
        "code": view.blanked if blanked else view.marked,
        "clause": view.clause,
        "failure": failure_text(
            _nearest_failure(attempts, fix), hiding=view.clause if blanked else ""
        ),
    }
    opening = _opening(fix, view)
    messages = render("aim_clause.txt", values, opening)
    room = 2 * estimate_tokens(view.clause) + REASON_TOKENS
    if fix.prompt_style == "explain":
        return ModelRequest(messages, room, fix.temperature)

    def has_the_clause(text: str) -> bool:
        from_the_clause = text.replace(opening, f"```python\n{view.keyword}", 1)
        return text.count("```") > 1 or (
            text.startswith(opening) and holds_a_clause(from_the_clause)
        )

    return ModelRequest(messages, room, fix.temperature, stop=has_the_clause)


def _opening(fix: FocusedFix, view: Closeup) -> str:
    if fix.prompt_style == "correct":
        return f"The line `{view.clause}` is wrong. It should be:\n```python\n{view.keyword}"
    return (
        f"```python\n{view.before_blank}"
        if fix.prompt_style == "refill"
        else "The test fails because"
    )


def _nearest_failure(attempts: Attempts, fix: FocusedFix) -> Finding:
    failing = attempts.best_findings
    through = (each for each in failing if any(f.path == fix.span.path for f in each.frames))
    return next(through, failing[0])


def _for_function(
    tree: Snapshot, attempts: Attempts, fix: FocusedFix, render: Render
) -> ModelRequest:
    source, function = function_of(tree, fix)
    values = {
        "description": description(source, function),
        "code": function_code(source, function),
        "function": function.name,
        "tests": calls_in_tests(tree, attempts.best_findings, function.name),
        "failure": failure_text(_nearest_failure(attempts, fix)),
    }
    opening = _REVIEW_OPENING if fix.prompt_style == "review" else f"`{function.name}` is meant to"

    def has_the_function(text: str) -> bool:
        after_its_head = text.partition(f"def {function.name}(")[2]
        return "\n```" in after_its_head or is_runaway(text)

    messages = render("aim_function.txt", values, opening)
    room = BODY_TOKENS + REASON_TOKENS
    return ModelRequest(messages, room, fix.temperature, stop=has_the_function)


def _for_body(tree: Snapshot, attempts: Attempts, fix: FocusedFix, render: Render) -> ModelRequest:
    source, function = function_of(tree, fix)
    blanked = _without_body(source, fix)
    stub = blanked.around(fix.span.first)[-1]
    tried = attempts.findings != attempts.best_findings or "NotImplemented" not in source.between(
        fix.span.first, fix.span.last
    )
    values = {
        "code": _with_description(surroundings(blanked, stub, CODE_TOKENS), blanked, stub),
        "function": function.qualified,
        "tests": failing_tests(tree, attempts.best_findings),
        "failure": failure_text(attempts.findings[0]) if tried else "",
    }
    if fix.prompt_style == "outline":
        messages = render("aim_body.txt", values, _OUTLINE_OPENING.format(name=function.name))
        return ModelRequest(
            messages,
            BODY_TOKENS + REASON_TOKENS,
            fix.temperature,
            stop=lambda text: text.count("```") > 1 or is_runaway(text),
        )
    opening = f"```python\n{_signature(source, function)}\n"
    messages = render("aim_body.txt", values, opening)
    return ModelRequest(
        messages,
        BODY_TOKENS,
        fix.temperature,
        stop=lambda text: text.startswith(opening) and has_left_the_function(text),
    )


def _with_description(code: str, source: Source, function: Definition) -> str:
    """Add what the file says about the function, as far as the excerpt leaves that out."""
    unseen = [line for line in description(source, function).splitlines() if line not in code]
    return "\n".join([code, "", *unseen]) if unseen else code


def _without_body(source: Source, fix: FocusedFix) -> Source:
    """Replace the body with a stub, since a small model would copy a body that it saw."""
    first = source.lines[fix.span.first - 1]
    stub = first.removesuffix(first.lstrip()) + "raise NotImplementedError"
    lines = [*source.lines[: fix.span.first - 1], stub, *source.lines[fix.span.last :]]
    return Source(source.path, "\n".join(lines))


def _signature(source: Source, function: Definition) -> str:
    """Return the header with a one-line docstring, or the model writes the long one out."""
    prose = source.between(function.header + 1, docstring_end(function, source.lines))
    words = re.sub(r"""[rRuU]?("{3}|'{3})""", "", prose).strip()
    sentence = " ".join(re.split(r"\.\s|\n\s*\n|>>>", words)[0].split()).rstrip(".:")
    header = textwrap.dedent(source.between(function.first, function.header)).expandtabs(4)
    return f'{header}\n    """{sentence}."""' if sentence else header


def _messages(
    resources: Resources,
    context: StepContext,
    fix: FocusedFix,
    template: str,
    values: dict[str, str],
    opening: str,
) -> list[Message]:
    guidance = project_instructions(context.work.tree, [fix.span.path])
    guidance = clip(guidance, resources.model.window // 8)
    values = values | {
        "way": fix.prompt_style,
        "guidance": guidance,
        "instruction": context.step.text,
    }
    return [
        Message.of("system", resources.domain.render("aim_rules.txt", **values)),
        Message.of("user", resources.domain.render(template, **values)),
        Message.of("assistant", opening),
    ]
