"""Runs a chat from its first line to its last."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

from rich.text import Text

from stepstack import __version__
from stepstack.cli.chat.chat import COMMAND, Chat, Quit, awaits_review, key_in
from stepstack.cli.chat.screen import Choices
from stepstack.cli.chat.slash_commands import COMMANDS, run_command
from stepstack.cli.terminal import Terminal
from stepstack.core.errors import StepstackError
from stepstack.core.runs import Request

_REVIEW = Choices("Accept?", {"y": "Yes", "n": "No", "f": "By file", "h": "By hunk"})
_REVIEW_COMMANDS = {"y": "/accept", "n": "/reject", "f": "/files", "h": "/hunks"}


def converse(terminal: Terminal, options: Request, message: str, *, follows: bool) -> int:
    """Chat until the user leaves, and return the exit status."""
    project = terminal.project
    terminal.progress.stop()
    chat = Chat(project, options, {name: each.summary for name, each in COMMANDS.items()})
    model = f" · {project.settings.model}" if project.settings.model else ""
    chat.feed.print(
        Text.assemble((f"Stepstack {__version__}", "bold"), f" · {project.root}{model}")
    )
    if follows and (latest := project.conversations(1)):
        chat.open(latest[0].conversation)
    elif follows:
        chat.print(Text("There is no conversation to continue, so this is a new one.", "yellow"))
    if message.strip():
        chat.put_off(message.strip())
    else:
        threading.Thread(target=project.warm, daemon=True).start()
    started = threading.Event()
    with terminal.cancel.on_cancel(chat.quit), ThreadPoolExecutor(1) as worker:
        talking = worker.submit(_talk, chat, started)
        talking.add_done_callback(lambda _: chat.screen.close())
        try:
            chat.screen.run(started.set)
        finally:
            chat.quit()
            started.set()
    chat.feed.end_job()
    if chat.conversation:
        chat.feed.print(Text("`stepstack chat --continue` returns to this conversation.", "dim"))
    chat.screen.print_finished()
    talking.result()
    terminal.cancel.check()
    return 0


def _talk(chat: Chat, started: threading.Event) -> None:
    started.wait()
    line: str | None = ""
    with suppress(Quit):
        while True:
            line = _read(chat, interrupted=line is None)
            try:
                if line and (command := COMMAND.fullmatch(line)):
                    chat.print(Text(f"> {line}", "bold"))
                    run_command(chat, command[1], command[2] or "")
                elif line and (job := chat.say(replace(chat.options, text=line))):
                    chat.execute(job)
            except StepstackError as error:
                chat.print(Text(str(error), "red"))


def _read(chat: Chat, *, interrupted: bool) -> str | None:
    """Wait for a message or a command. While work waits for review, a key stands for a command."""
    leave = "Ctrl-D leaves the chat" if interrupted else ""
    if (work := chat.latest_work()) and awaits_review(work):
        line = chat.read(leave or "Type a key and Enter, or say what to change", _REVIEW)
        return _REVIEW_COMMANDS.get(key_in(line or "", _REVIEW.labels) or "", line)
    latest = next(chat.runs(), None)
    if latest and latest.resumable:
        return chat.read(leave or "/resume goes on, or say what to do instead")
    return chat.read(leave or "@ attaches a file · /help lists the commands")
