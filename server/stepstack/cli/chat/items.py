"""How each kind of transcript item looks in the terminal."""

from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from stepstack.app.documents import located
from stepstack.cli.output import FINDINGS_SHOWN
from stepstack.core.phrases import STEP_MARKS, counted, headline
from stepstack.core.text import with_lf
from stepstack.core.transcript import ChecksItem, OutcomeItem, ToolItem, UserItem

OUTPUT_LINES = 5
FILES_SHOWN = 20
_TOOL_COLOURS = {"running": "cyan", "done": "green", "failed": "red"}
_SPEAK_FOR_THEMSELVES = frozenset(
    ("read", "search", "files", "references", "edit", "write", "patch", "plan", "goal", "check")
)


def indented(renderable: RenderableType, columns: int = 2) -> RenderableType:
    return Padding.indent(renderable, columns)


def one_line(text: str, style: str = "dim") -> Text:
    return Text(text, style, no_wrap=True, overflow="ellipsis")


def last_lines(text: str, most: int) -> list[str]:
    """Return the end of a text. Of a line that redraws itself, only its last state is kept."""
    lines = text[-400 * most :].rstrip().split("\n")[-most:]
    return [line.rstrip("\r").rpartition("\r")[2] for line in lines if line.strip()]


def spent(calls: int, cost: float, seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    elapsed = f"{minutes} min {rest} s" if minutes else f"{rest} s"
    return " · ".join([counted(calls, "call"), *[f"${cost:.4f}"] * bool(cost), elapsed])


def user(item: UserItem) -> RenderableType:
    words = Text(f"> {with_lf(item.text)}".replace("\n", "\n  "), "bold")
    attached = [indented(Text(f"with {', '.join(item.attachments)}", "dim"))]
    return Group(words, *attached * bool(item.attachments))


def tool(item: ToolItem) -> RenderableType:
    title = one_line("", "")
    title.append(f"{STEP_MARKS[item.state]} ", _TOOL_COLOURS[item.state])
    title.append(headline(item.label, 200))
    is_quiet = item.state == "done" and item.name in _SPEAK_FOR_THEMSELVES
    lines = [] if is_quiet else last_lines(item.text, OUTPUT_LINES)
    return Group(title, *(one_line(f"  │ {line}") for line in lines))


def checks(item: ChecksItem) -> RenderableType:
    mark = {"passed": ("✓", "green"), "failed": ("✗", "red")}.get(item.outcome, ("!", "yellow"))
    errors = [headline(located(each), 300) for each in item.findings if each.severity == "error"]
    more = [f"and {len(errors) - FINDINGS_SHOWN} more"] * (len(errors) > FINDINGS_SHOWN)
    lines = (indented(Text(line, "dim")) for line in (*errors[:FINDINGS_SHOWN], *more))
    return Group(Text.assemble(mark, f" Checks: {item.text}"), *lines)


def outcome(item: OutcomeItem, notices: set[str]) -> Iterator[RenderableType]:
    """Yield how a job ended, without the notes that have been shown as notices."""
    yield from (Text(note, "yellow") for note in item.notes if note not in notices)
    mark, style = _ending(item)
    yield Text(f"{mark} {item.text}", style)
    for file in item.files[:FILES_SHOWN]:
        counts = ((f" +{file.added}", "green"), (f" -{file.removed}", "red"))
        yield indented(Text.assemble(file.path, *counts))
    if len(item.files) > FILES_SHOWN:
        yield indented(Text(f"and {counted(len(item.files) - FILES_SHOWN, 'more file')}"))
    if item.evidence:
        yield indented(Text(item.evidence))
    yield indented(Text(spent(item.calls, item.cost, item.seconds), "dim"))


def _ending(item: OutcomeItem) -> tuple[str, str]:
    if item.status == "done":
        return "✓", "bold green"
    if item.status == "failed" or item.stop_code:
        return "✗", "bold red"
    return "●", "bold yellow" if item.status == "cancelled" else "bold cyan"
