"""Gives every command its project, its output streams, and the handling of Ctrl-C and errors."""

import functools
import json
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate

import click

from stepstack.app.enclosing import enclosing_project
from stepstack.cli.live_view import LiveView
from stepstack.cli.safe_console import SafeConsole, visible
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import Cancelled, EndpointError, StepstackError
from stepstack.core.events import Event, Notice
from stepstack.core.runs import Question, RunReport, StopCode
from stepstack.core.text import with_lf

if TYPE_CHECKING:
    from stepstack.app.project import Project

CommandFunction = Callable[Concatenate["Terminal", ...], int]


class Terminal:
    """Holds the project and the output streams of one command."""

    def __init__(self, folder: Path, as_json: bool) -> None:
        self.folder = folder
        self.json = as_json
        self.overrides: dict[str, object] = {}
        self.cancel = CancelToken()
        self.out = SafeConsole(soft_wrap=True)
        self.err = SafeConsole(stderr=True)
        self.progress = LiveView(self.err)
        self._project: Project | None = None
        self._reading = False

    @property
    def project(self) -> "Project":
        if self._project is None:
            from stepstack.app.project import Project

            self._project = Project(self.folder, self.overrides)
            if above := enclosing_project(self._project.root):
                self.emit(
                    Notice(
                        f"This folder is inside the project {above}, whose model settings and "
                        "past runs are not seen from here. To use them, run there or give -C."
                    )
                )
            if recovered := self._project.recover():
                self.emit(Notice(recovered))
        return self._project

    def emit(self, event: Event) -> None:
        self.progress.show(event)

    def ask(self, question: Question) -> str | None:
        """Ask the user a question. Return None if there is no terminal or no answer."""
        if not (sys.stdin and sys.stdin.isatty() and self.err.is_terminal):
            return None
        from rich.prompt import Prompt
        from rich.text import Text

        self.progress.stop()
        with self.waiting_for_input(), suppress(EOFError, click.Abort):
            if not question.choices:
                return Prompt.ask(Text(question.text), console=self.err)
            yes, no = question.choices[0], question.choices[-1]
            if question.kind == "command" and len(question.choices) == 3:
                always = question.choices[1]
                text = visible(
                    f"{question.text}\ny: yes, n: no, a: {always[0].lower()}{always[1:]}"
                )
                keys = click.Choice(["y", "yes", "n", "no", "a", "always"], case_sensitive=False)
                key = click.prompt(text, "n", type=keys, show_choices=False, err=True)
                return {"y": yes, "a": always}.get(key[0], no)
            return yes if click.confirm(visible(question.text), err=True) else no
        return None

    @contextmanager
    def waiting_for_input(self) -> Iterator[None]:
        """Let Ctrl-C interrupt a blocking read, which does not watch the cancel token."""
        self._reading = True
        try:
            yield
        finally:
            self._reading = False

    def print_document(self, text: str) -> None:
        """Print text that may be saved as a file: byte for byte, unless it goes to a terminal."""
        shown = visible(with_lf(text)) if sys.stdout.isatty() else text
        click.echo(shown.encode("utf-8", "replace"), nl=False)

    def print_json(self, value: object) -> None:
        self.progress.stop()
        click.echo(json.dumps(value, indent=2))

    def interrupt(self, *_: object) -> None:
        """Handle Ctrl-C: the first cancels the work cleanly, and a second exits at once."""
        if self.cancel.cancelled:
            os._exit(Cancelled.exit_status)
        # On another thread, because the interrupted one may hold a lock that cancelling needs.
        threading.Thread(target=self.cancel.cancel, daemon=True).start()
        if self._reading:
            raise Cancelled

    def fail(self, error: StepstackError) -> int:
        """Print an error and return its exit status."""
        self.progress.stop()
        self.err.print(str(error), style="red", soft_wrap=True)
        if self.json:
            self.print_failure(error)
        return error.exit_status

    def print_failure(self, error: StepstackError) -> None:
        """Print an error as a run's JSON object, so that programs always get the same fields."""
        code: StopCode = "endpoint" if isinstance(error, EndpointError) else "setup"
        report = RunReport(
            run="",
            request="",
            status="cancelled" if isinstance(error, Cancelled) else "failed",
            reason=str(error),
            stop_code=None if error.exit_status in (1, 130) else code,
        )
        self.print_json({**report.to_json(), "run": None, "diff": ""})

    def close(self) -> None:
        self.progress.stop()
        if self._project is not None:
            self._project.close()


def project_command(name: str) -> Callable[[CommandFunction], click.Command]:
    """Make a command from a function that takes a Terminal and returns the exit status."""

    def decorate(function: CommandFunction) -> click.Command:
        @click.command(name)
        @click.option("-C", "folder", metavar="DIR", type=Path, help="Work on the project in DIR.")
        @click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
        @functools.wraps(function)
        def command(folder: Path | None, as_json: bool, **arguments: Any) -> None:
            outer = click.get_current_context().find_root().params
            terminal = Terminal(
                folder or outer.get("folder") or Path(), as_json or outer["as_json"]
            )
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, terminal.interrupt)
            try:
                status = function(terminal, **arguments)
            except StepstackError as error:
                status = terminal.fail(error)
            finally:
                terminal.close()
            sys.exit(status)

        return command

    return decorate
