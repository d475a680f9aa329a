"""The prompt for one try. Tries at the same place share all but its end, so prefix caches hit."""

import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from stepstack.checks.tests.suite_run import file_of, without_parameters
from stepstack.context.instructions import project_instructions
from stepstack.context.source import Source, open_source
from stepstack.core.findings import Finding
from stepstack.core.messages import Message
from stepstack.core.tokens import clip, estimate_tokens
from stepstack.engine.run import Run
from stepstack.journal.records import Aim, StepRecord
from stepstack.strategies.small.focused_fix.function_context import surroundings
from stepstack.strategies.small.focused_fix.reading import clause_of, function_of
from stepstack.strategies.small.focused_fix.replace_body import has_left_the_function
from stepstack.strategies.small.focused_fix.replace_clause import holds_a_clause
from stepstack.strategies.small.focused_fix.statement_view import Closeup
from stepstack.syntax.outline import Definition, docstring_end
from stepstack.workspace.snapshot import Snapshot

REASON_TOKENS = 200
BODY_TOKENS = 500
CODE_TOKENS = 800
TEST_TOKENS = 350
FAILURE_TOKENS = 300
_FRAME = re.compile(r"^(?=\S+:\d+(?: in \S+)?$)", re.MULTILINE)


@dataclass(frozen=True)
class AimedPrompt:
    messages: list[Message]
    """The last one is the opening of the reply."""
    max_tokens: int
    stop: Callable[[str], bool] | None


def aimed_prompt(run: Run, step: StepRecord, aim: Aim) -> AimedPrompt:
    return (_for_body if aim.at_body else _for_clause)(run, step, aim)


def _for_clause(run: Run, step: StepRecord, aim: Aim) -> AimedPrompt:
    view, blanked = clause_of(run.work.tree, aim), aim.way == "refill"
    failing = step.ladder.floor_findings
    through = (each for each in failing if any(f.path == aim.span.path for f in each.frames))
    values = {
        "code": view.blanked if blanked else view.marked,
        "clause": view.clause,
        "failure": _told(next(through, failing[0]), hiding=view.clause if blanked else ""),
    }
    opening = _opening(aim, view)
    messages = _messages(run, step, aim, "aim_clause.txt", values, opening)
    room = 2 * estimate_tokens(view.clause) + REASON_TOKENS
    if aim.way == "explain":
        return AimedPrompt(messages, room, None)

    def has_the_clause(text: str) -> bool:
        from_the_clause = text.replace(opening, f"```python\n{view.keyword}", 1)
        return text.count("```") > 1 or (
            text.startswith(opening) and holds_a_clause(from_the_clause)
        )

    return AimedPrompt(messages, room, has_the_clause)


def _opening(aim: Aim, view: Closeup) -> str:
    if aim.way == "correct":
        return f"The line `{view.clause}` is wrong. It should be:\n```python\n{view.keyword}"
    return f"```python\n{view.before_blank}" if aim.way == "refill" else "The test fails because"


def _for_body(run: Run, step: StepRecord, aim: Aim) -> AimedPrompt:
    tree, ladder = run.work.tree, step.ladder
    source, function = function_of(tree, aim)
    blanked = _without_body(source, aim)
    stub = blanked.around(aim.span.first)[-1]
    tried = ladder.findings != ladder.floor_findings or "NotImplemented" not in source.between(
        aim.span.first, aim.span.last
    )
    values = {
        "code": surroundings(blanked, stub, CODE_TOKENS),
        "function": function.qualified,
        "tests": _tests(tree, ladder.floor_findings),
        "failure": _told(ladder.findings[0]) if tried else "",
    }
    if aim.way == "outline":
        messages = _messages(run, step, aim, "aim_body.txt", values, f"`{function.name}` has to")
        return AimedPrompt(messages, BODY_TOKENS + REASON_TOKENS, lambda t: t.count("```") > 1)
    opening = f"```python\n{_signature(source, function)}\n"
    messages = _messages(run, step, aim, "aim_body.txt", values, opening)
    return AimedPrompt(
        messages, BODY_TOKENS, lambda text: text.startswith(opening) and has_left_the_function(text)
    )


def _without_body(source: Source, aim: Aim) -> Source:
    """A small model would copy a body that it saw."""
    first = source.lines[aim.span.first - 1]
    stub = first.removesuffix(first.lstrip()) + "raise NotImplementedError"
    lines = [*source.lines[: aim.span.first - 1], stub, *source.lines[aim.span.last :]]
    return Source(source.path, "\n".join(lines))


def _signature(source: Source, function: Definition) -> str:
    """With a docstring of one line, or the model spends its time writing the long one out."""
    prose = source.between(function.header + 1, docstring_end(function, source.lines))
    words = re.sub(r"""[rRuU]?("{3}|'{3})""", "", prose).strip()
    sentence = " ".join(re.split(r"\.\s|\n\s*\n|>>>", words)[0].split()).rstrip(".:")
    header = textwrap.dedent(source.between(function.first, function.header)).expandtabs(4)
    return f'{header}\n    """{sentence}."""' if sentence else header


def _tests(tree: Snapshot, findings: Sequence[Finding]) -> str:
    """The shortest of the failing tests. One with parameters comes with their values."""
    found: dict[str, str] = {}
    for finding in findings[:20]:
        source = open_source(tree, file_of(finding.test))
        if source and finding.path == source.path and (around := source.around(finding.line)):
            code = textwrap.dedent(source.between(around[-1].header, around[-1].last))
            values = re.findall(r"^  with (.*)", finding.detail, re.MULTILINE)[:1]
            if values and without_parameters(finding.test) != finding.test:
                found[code] = f"{found.get(code, code)}\n# with {values[0]}"
            found.setdefault(code, code)
    kept = ""
    for code in sorted(found.values(), key=len):
        if kept and estimate_tokens(kept + code) > TEST_TOKENS:
            break
        kept += clip(code, TEST_TOKENS) + "\n\n"
    return kept.rstrip()


def _told(finding: Finding, hiding: str = "") -> str:
    """The test's frame, the last frame, and the outcome."""
    frames = list(filter(None, _FRAME.split(finding.detail or finding.message)))
    lines = "".join([frames[0], *frames[1:][-1:]]).splitlines()
    hidden = "".join(hiding.split())
    shown = (line for line in lines if not hidden or hidden not in "".join(line.split()))
    return clip("\n".join(shown), FAILURE_TOKENS)


def _messages(
    run: Run, step: StepRecord, aim: Aim, template: str, values: dict[str, str], opening: str
) -> list[Message]:
    guidance = project_instructions(run.work.tree, [aim.span.path])
    guidance = clip(guidance, run.services.model.window // 8)
    values = values | {"way": aim.way, "guidance": guidance, "instruction": step.text}
    return [
        Message.of("system", run.services.domain.render("aim_rules.txt", **values)),
        Message.of("user", run.services.domain.render(template, **values)),
        Message.of("assistant", opening),
    ]
