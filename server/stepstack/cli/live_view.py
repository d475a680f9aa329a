"""Shows a run's progress: a live view on a terminal, and plain lines anywhere else."""

import threading
from typing import TYPE_CHECKING

from rich.console import Console, Group, RenderableType
from rich.text import Text

from stepstack.core.events import (
    Activity,
    Checked,
    Event,
    Notice,
    Spent,
    StepChanged,
    TextDelta,
    TextRetracted,
    ToolCalled,
    ToolReturned,
)
from stepstack.core.phrases import STEP_MARKS, counted, headline
from stepstack.core.runs import StepReport

if TYPE_CHECKING:
    from rich.live import Live

COLOURS = {"pending": "dim", "running": "cyan", "done": "green", "failed": "red"}
PENDING_SHOWN = 6
WRITING_SHOWN = 8


def step_line(step: StepReport) -> Text:
    mark, colour = STEP_MARKS[step.state], COLOURS[step.state]
    words = (headline(step.text, 110), "dim" if step.state == "pending" else "")
    return Text.assemble(
        "  " * step.depth, (mark, colour), " ", words, no_wrap=True, overflow="ellipsis"
    )


class LiveView:
    """Prints a run's events. Finished steps scroll away, and open steps stay at the bottom."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._lock = threading.Lock()
        self._open: dict[int, StepReport] = {}
        self._activity = Activity("Starting")
        self._spent = ""
        self._writing: list[str] = []
        """The pieces of the reply that is arriving."""
        self._said = ""
        self._live: Live | None = None
        self.notices: set[str] = set()

    def show(self, event: Event) -> None:
        if self._live is None and self._console.is_terminal:
            self._start()
        match event:
            case StepChanged(step, dropped):
                with self._lock:
                    self._open.pop(step.id, None)
                    if step.state in ("pending", "running") and not dropped:
                        self._open[step.id] = step
                ended = step.state in ("done", "failed") and step.depth > 0
                if ended or (step.state == "running" and self._live is None):
                    self._console.print(step_line(step), soft_wrap=self._live is None)
            case Activity():
                self._show_activity(event)
            case Notice(text):
                self.notices.add(text)
                self._console.print(text, style="yellow", soft_wrap=True)
            case TextDelta() | TextRetracted() | ToolCalled() | ToolReturned():
                self._show_turn(event)
            case Spent(calls, usage):
                self._said, self._writing = "".join(self._writing).strip(), []
                self._spent = f"{counted(calls, 'call')}, {counted(usage.total, 'token')}"
            case Checked(verdict) if verdict.errors:
                first, more = verdict.errors[0], len(verdict.errors) - 1
                text = headline(f"{first.path}: {first.message}".lstrip(": "), 140)
                suffix = f" (and {more} more)" if more else ""
                self._console.print(f"  red: {text}{suffix}", style="dim", soft_wrap=True)

    def _show_turn(self, event: TextDelta | TextRetracted | ToolCalled | ToolReturned) -> None:
        """Show the model's words and calls. Its last message is printed with the result."""
        match event:
            case TextDelta(text, reasoning=False):
                self._writing.append(text)
            case TextRetracted():
                self._writing = []
            case ToolCalled() if event.name != "answer":
                if self._said:
                    self._console.print(self._said, soft_wrap=True)
                self._said = ""
                self._console.print(f"  {headline(event.label, 120)}", style="dim", soft_wrap=True)
            case ToolReturned(failed=True):
                self._console.print(
                    f"    {headline(event.result, 140)}", style="dim", soft_wrap=True
                )

    def stop(self) -> None:
        if self._live is not None:
            self._live.stop()
            self._live = None

    def _show_activity(self, activity: Activity) -> None:
        before, self._activity = self._activity, activity
        if self._live is None and activity.fraction is not None:
            tenth = int(activity.fraction * 10)
            if before.fraction is None or int(before.fraction * 10) != tenth:
                self._console.print(f"{activity.text}: {tenth * 10}%", soft_wrap=True)

    def _start(self) -> None:
        from rich.live import Live
        from rich.spinner import Spinner

        self._spinner = Spinner("dots", style="cyan")
        self._live = Live(console=self._console, get_renderable=self._view, transient=True)
        self._live.start()

    def _view(self) -> RenderableType:
        from rich.progress_bar import ProgressBar

        with self._lock:
            steps = list(self._open.values())
        pending = sorted((s for s in steps if s.state == "pending"), key=lambda s: (-s.depth, s.id))
        shown = [step for step in steps if step.state == "running"] + pending[:PENDING_SHOWN]
        lines: list[RenderableType] = [*map(step_line, shown)]
        if len(pending) > PENDING_SHOWN:
            lines.append(Text(f"  and {len(pending) - PENDING_SHOWN:,} more", "dim"))
        if tail := "".join(self._writing[-600:]).strip().split("\n")[-WRITING_SHOWN:]:
            lines += [Text(line[-400:]) for line in tail if line]
        activity = self._activity
        self._spinner.update(text=Text.assemble(activity.text, (f"  {self._spent}", "dim")))
        lines.append(self._spinner)
        if activity.fraction is not None:
            lines.append(ProgressBar(1, activity.fraction, width=40))
        return Group(*lines)
