"""Writes a plan as a Markdown document that a person edits, and reads its request back."""

import ast
import re
from collections.abc import Iterator, Sequence

from stepstack.core.errors import InvalidReply
from stepstack.core.runs import StepReport
from stepstack.core.text import with_lf
from stepstack.plan.language import LANGUAGE_VERSION, Plan
from stepstack.plan.markdown import Outline, statements_of, write
from stepstack.plan.primitives import PRIMITIVES
from stepstack.plan.titles import is_brief, paths_among, placeholder_title
from stepstack.plan.tree import ListStep, Statement, arguments_of, called

_GUIDE = (
    f"<!-- stepstack plan {LANGUAGE_VERSION}: edit, reorder or delete steps. "
    "Indent for sub-steps. Ticked steps are skipped. -->"
)
_TITLE = re.compile(r"(?:#+\s*)?(?:the )?(?:plan|steps|to ?do|tasks|request):?", re.IGNORECASE)


def render_document(request: str, done: Sequence[StepReport], remaining: Plan | None) -> str:
    """Return the document for a request, with its finished steps ticked."""
    quote = "\n".join(f"> {line}".rstrip() for line in with_lf(request).strip().split("\n"))
    steps = write(_as_list(remaining.statements)) if remaining else ""
    gap = "\n" if steps.startswith("-") else "\n\n"
    body = gap.join(part for part in ("\n".join(_ticked(done)), steps) if part)
    return "\n\n".join(part for part in ("# Plan", quote, _GUIDE, body) if part) + "\n"


def request_in(document: str) -> str:
    """Return the request of a plan document: the words before the first step."""
    lines = (line for line in Outline(document).preamble if not _TITLE.fullmatch(line))
    return "\n".join(re.sub(r"^(> ?|#+ +)", "", line) for line in lines).strip()


def step_lines(document: str) -> list[int]:
    """Return the line, from 1, where each unfinished top-level item or plan block starts."""
    return [entry.line for entry in Outline(document).entries if not entry.finished]


def _ticked(steps: Sequence[StepReport]) -> Iterator[str]:
    depths: dict[int | None, int] = {}
    for step in steps:
        if step.state == "done":
            depths[step.id] = depths.get(step.parent, -1) + 1
            yield f"{'  ' * depths[step.id]}- [x] {' '.join(step.text.split())}"


def _as_list(statements: Sequence[Statement]) -> Sequence[Statement]:
    """Return the statements as list items if all can be so without loss, or else unchanged."""
    items = [each if isinstance(each, ListStep) else _as_item(each) for each in statements]
    return statements if None in items else [item for item in items if item]


def _as_item(statement: ast.stmt) -> ListStep | None:
    if not (isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call)):
        return None
    name = called(statement.value)
    arguments, keywords = arguments_of(statement.value)
    values = [*arguments, *keywords.values()]
    if name == "do" and not any(isinstance(value, ast.AST) for value in values):
        bound = PRIMITIVES[name].checked(PRIMITIVES[name].bind(arguments, keywords))
        item = ListStep(bound["text"], tuple(bound["files"]))
    elif name and name not in PRIMITIVES and all(map(is_brief, values)):
        files = paths_among(values)
        unnamed = [value for value in arguments if value not in files]
        item = ListStep(placeholder_title(name, unnamed, keywords), files)
    else:
        return None
    return item if _survives_markdown(item) else None


def _survives_markdown(item: ListStep) -> bool:
    try:
        match list(statements_of(Outline(write([item])).entries)):
            case [ListStep(text=item.text, files=item.files, substeps=())]:
                return True
    except InvalidReply:
        pass
    return False
