"""Draws the chat. What is finished goes into the terminal's scrollback, above a live area."""

import re
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from prompt_toolkit.application import Application
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.completion import Completer, ThreadedCompleter
from prompt_toolkit.filters import has_completions, has_focus
from prompt_toolkit.formatted_text import ANSI
from prompt_toolkit.history import History
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import (
    AnyContainer,
    BufferControl,
    CompletionsMenu,
    ConditionalContainer,
    FormattedTextControl,
    HSplit,
    Layout,
    VerticalAlign,
    Window,
)
from prompt_toolkit.renderer import CPR_Support
from prompt_toolkit.styles import Style
from prompt_toolkit.widgets import SearchToolbar
from rich.console import RenderableType
from rich.text import Text

from stepstack.cli.chat import items
from stepstack.cli.chat.feed import Feed
from stepstack.cli.chat.markdown import THEME
from stepstack.cli.safe_console import SafeConsole
from stepstack.core.events import Activity, Event, Spent

TICK_SECONDS = 0.1
_SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"
_PADDING = re.compile(r" +((?:\x1b\[0m)?)$", re.MULTILINE)
_STYLE = Style.from_dict(
    {
        "prompt": "bold ansicyan",
        "nbsp": "nounderline fg:default",
        "completion-menu": "bg:default fg:default",
        "completion-menu.completion.current": "bg:default fg:default reverse",
        "completion-menu.meta.completion": "bg:default fg:ansibrightblack",
        "completion-menu.meta.completion.current": "bg:default fg:default",
        "scrollbar.background": "bg:default",
    }
)


@dataclass
class Progress:
    """The status line of a job that is under way."""

    activity: str = "Starting"
    calls: int = 0
    cost: float = 0
    began: float = field(default_factory=time.monotonic)

    def note(self, event: Event) -> None:
        match event:
            case Activity(text, fraction):
                self.activity = text if fraction is None else f"{text}: {fraction:.0%}"
            case Spent(calls, _, cost):
                self.calls, self.cost = calls, cost

    def line(self, width: int) -> Text:
        seconds = time.monotonic() - self.began
        totals = f" · {items.spent(self.calls, self.cost, seconds)}"
        activity = Text(" ".join(self.activity.split()))
        activity.truncate(max(width - len(totals) - 3, 10), overflow="ellipsis")
        frame = _SPINNER[int(seconds / TICK_SECONDS) % len(_SPINNER)]
        return Text.assemble((f"{frame} ", "cyan"), activity, (totals, "dim"))


@dataclass(frozen=True)
class Choices:
    """A question that is answered by typing one of its keys."""

    title: str
    labels: Mapping[str, str]

    def line(self) -> Text:
        # Spaces that do not break keep each key beside its label.
        keys = (
            Text.assemble((key, "bold cyan"), f" {label}".replace(" ", "\xa0"))
            for key, label in self.labels.items()
        )
        return Text("  ").join([*[Text(self.title, "bold")] * bool(self.title), *keys])


class Screen:
    """`run` takes the main thread. Other threads set the attributes, and then call `redraw`."""

    def __init__(
        self,
        feed: Feed,
        history: History,
        completer: Completer,
        on_line: Callable[[str], None],
        on_interrupt: Callable[[], None],
    ) -> None:
        self.progress: Progress | None = None
        self.choices: Choices | None = None
        self.prompt = ">"
        self.hint = ""
        self._feed, self._on_line, self._on_interrupt = feed, on_line, on_interrupt
        self._console = SafeConsole()
        self._console.push_theme(THEME)
        self._above = self._below = ANSI("")
        self._ticking = False
        self._buffer = Buffer(
            history=history,
            completer=ThreadedCompleter(completer),
            complete_while_typing=True,
            tempfile_suffix=".md",
        )
        self._app: Application[None] = Application(
            self._layout(),
            _STYLE,
            key_bindings=self._keys(),
            erase_when_done=True,
            min_redraw_interval=0.02,
            before_render=lambda _: self._prepare(),
        )
        # Knowing the cursor's row would make the live area fill the rest of the screen.
        self._app.renderer.cpr_support = CPR_Support.NOT_SUPPORTED

    def run(self, on_start: Callable[[], None]) -> None:
        """Draw until `close`, or until the user ends the input."""
        try:
            self._app.run(on_start, set_exception_handler=False)
        except EOFError:  # The terminal has gone.
            return

    def redraw(self) -> None:
        self._app.invalidate()

    def close(self) -> None:
        self._soon(lambda: None if self._app.is_done else self._app.exit())

    def give_back(self, text: str) -> None:
        """Put a message that could not be sent back into the line, unless another is begun."""
        self._soon(lambda: None if self._buffer.text else self._buffer.insert_text(text))

    def print_finished(self) -> list[RenderableType]:
        """Print what is finished in place of the live area, and return what is not."""
        finished, live = self._feed.take()
        if finished:
            self._app.renderer.erase()
            self._app.output.write_raw(self._rendered(finished))
            self._app.output.flush()
        return live

    def _soon(self, action: Callable[[], None]) -> None:
        if loop := self._app.loop:
            loop.call_soon_threadsafe(action, context=self._app.context)

    def _prepare(self) -> None:
        size = self._app.output.get_size()
        self._console.size = size.columns, size.rows
        progress, choices = self.progress, self.choices
        live = self._rendered(self.print_finished()).split("\n")[:-1][-max(size.rows - 10, 3) :]
        status = choices.line() if choices else progress and progress.line(size.columns)
        lines = [*live, self._rendered([status]).rstrip("\n")] if status else live
        self._above = ANSI("\n".join(["", *lines]))
        self._below = ANSI(self._rendered([items.one_line(self.hint)]).rstrip("\n"))
        if progress and not self._ticking and (loop := self._app.loop):
            self._ticking = True
            loop.call_later(TICK_SECONDS, self._tick)

    def _tick(self) -> None:
        self._ticking = False
        self.redraw()

    def _rendered(self, renderables: Sequence[RenderableType]) -> str:
        with self._console.capture() as captured:
            for each in renderables:
                self._console.print(each)
        return _PADDING.sub(r"\1", captured.get())

    def _layout(self) -> Layout:
        search = SearchToolbar()
        line = Window(
            BufferControl(self._buffer, search_buffer_control=search.control, preview_search=True),
            get_line_prefix=lambda number, wraps: [
                ("class:prompt", " " * len(self.prompt) if number or wraps else self.prompt),
                ("", " "),
            ],
            wrap_lines=True,
            dont_extend_height=True,
        )
        above = Window(FormattedTextControl(lambda: self._above), dont_extend_height=True)
        below = Window(FormattedTextControl(lambda: self._below), height=1)
        parts: list[AnyContainer] = [
            above,
            line,
            search,
            CompletionsMenu(8),
            ConditionalContainer(below, ~has_completions),
        ]
        return Layout(HSplit(parts, align=VerticalAlign.TOP), line)

    def _keys(self) -> KeyBindings:
        keys, buffer, typing = KeyBindings(), self._buffer, has_focus(self._buffer)
        keys.add("enter", filter=typing)(self._enter)
        keys.add("c-j", filter=typing)(lambda _: buffer.insert_text("\n"))
        keys.add("escape", "enter", filter=typing)(lambda _: buffer.insert_text("\n"))
        keys.add("c-c", filter=typing)(self._interrupt)
        keys.add("<sigint>")(self._interrupt)
        keys.add("c-d", filter=typing)(self._delete_or_close)
        keys.add("c-z")(lambda event: event.app.suspend_to_background())
        keys.add("c-x", "c-e", filter=typing)(lambda _: buffer.open_in_editor())
        return keys

    def _enter(self, _: KeyPressEvent) -> None:
        buffer = self._buffer
        chosen = buffer.complete_state and buffer.complete_state.current_completion
        if chosen and chosen.text.startswith("@"):
            buffer.complete_state = None
            buffer.insert_text("" if chosen.text.endswith("/") else " ")
        elif buffer.text.endswith("\\") and buffer.document.is_cursor_at_the_end:
            buffer.delete_before_cursor()
            buffer.insert_text("\n")
        elif text := buffer.text.strip():
            buffer.reset(append_to_history=not (self.choices and text in self.choices.labels))
            self._on_line(text)

    def _interrupt(self, _: KeyPressEvent) -> None:
        if self._buffer.text and not self.progress:
            self._buffer.reset(append_to_history=True)
        else:
            self._on_interrupt()

    def _delete_or_close(self, _: KeyPressEvent) -> None:
        if self._buffer.text:
            self._buffer.delete()
        else:
            self.close()
