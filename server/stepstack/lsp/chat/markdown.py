"""Writes a conversation as Markdown, above the place where the user writes the next message.

Whatever a model, a tool or the user wrote is in a quotation or on one line after a mark of ours,
so no text of theirs can pass for a heading or an outcome.
"""

import re
from collections.abc import Iterator, Sequence

from stepstack.app.documents import located
from stepstack.core import transcript
from stepstack.core.phrases import STEP_MARKS, counted, duration, headline
from stepstack.core.transcript import Item

DRAFT_HEADING = "## Your message"
_HOW_TO_SEND = "Write below the next heading, then send it with a code action or a code lens."
_OUTPUT_LINES = 8
_MOST_LISTED = 20
_OUTCOMES = {"done": "Done", "waiting": "Waiting", "failed": "Failed", "cancelled": "Stopped"}
_MARKUP = re.compile(r"([\\`*\[\]<]|(?<!\w)_|_(?!\w))")


def conversation_markdown(items: Sequence[Item], *, running: bool) -> str:
    """Return the document up to and with the line of `DRAFT_HEADING`."""
    first = next((item.text for item in items if isinstance(item, transcript.UserItem)), "")
    blocks, speaker = [f"# {_inline(first, 72) or 'New conversation'}"], ""
    for item in items:
        if not (lines := [*_lines(item)]):
            continue
        now = "You" if isinstance(item, transcript.UserItem) else "Stepstack"
        blocks += [f"## {now}"] if now != speaker else []
        blocks.append("\n".join(lines))
        speaker = now
    blocks += ["*Working…*"] if running else []
    return "\n\n".join([*blocks, "---", f"*{_HOW_TO_SEND}*", DRAFT_HEADING]) + "\n"


def _lines(item: Item) -> Iterator[str]:
    match item:
        case transcript.UserItem():
            yield from _quoted(item.text)
            if item.attachments:
                yield from ("", f"- Attached: {_inline(', '.join(item.attachments), 500)}")
        case transcript.TextItem(reasoning=False):
            yield from _quoted(item.text)
        case transcript.ToolItem():
            yield f"- {STEP_MARKS[item.state]} {_inline(item.label)}"
            if item.state != "done" or item.name == "run":
                last = item.text.rstrip().splitlines()[-_OUTPUT_LINES:]
                yield from (f"  >     {line[:200]}".rstrip() for line in last)
        case transcript.StepsItem():
            for step in (each for each in item.steps if each.depth):
                yield f"{'  ' * (step.depth - 1)}- {STEP_MARKS[step.state]} {_inline(step.text)}"
        case transcript.ChecksItem(outcome="failed" | "inconclusive"):
            yield f"- {STEP_MARKS['failed']} Checks: {_inline(item.text, 500)}"
            yield from (f"  - {_inline(located(each))}" for each in item.findings[:5])
        case transcript.QuestionItem():
            yield from ("### Question", "", *_quoted(item.text), "", _reply_to(item))
        case transcript.NoticeItem():
            yield f"- Note: {_inline(item.text, 500)}"
        case transcript.OutcomeItem():
            yield from _outcome(item)


def _reply_to(question: transcript.QuestionItem) -> str:
    if question.answer is not None:
        return f"- Answer: {_inline(question.answer, 500) or 'none was given'}"
    if question.choices:
        return f"- Answer with a code action: {_inline(', '.join(question.choices), 500)}"
    return "- Send your answer as a message."


def _outcome(item: transcript.OutcomeItem) -> Iterator[str]:
    spent = [counted(item.calls, "model call"), duration(item.seconds)]
    spent += [f"${item.cost:.4f}"] if item.cost else []
    yield from (f"### {_OUTCOMES.get(item.status, item.status)} ({', '.join(spent)})", "")
    for text in filter(None, [item.text, item.evidence, *item.notes]):
        yield f"- {_inline(text, 2000)}"
    for file in item.files[:_MOST_LISTED]:
        yield f"- {_inline(file.path)} (+{file.added} -{file.removed})"
    if more := len(item.files[_MOST_LISTED:]):
        yield f"- And {counted(more, 'more file')}."


def _quoted(text: str) -> list[str]:
    """Return the lines of a quotation. A fence or a tag that is left open ends with it."""
    return [f"> {line}".rstrip() for line in text.strip("\n").splitlines()]


def _inline(text: str, width: int = 200) -> str:
    escaped = _MARKUP.sub(r"\\\1", headline(text, width))
    return re.sub(r"^(?=[#>~+-])", r"\\", escaped)
