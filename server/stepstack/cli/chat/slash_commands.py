"""The commands of the chat. Each acts on this conversation alone."""

import difflib
import re
import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from rich.table import Table
from rich.text import Text

from stepstack.cli.chat.chat import Chat, Quit
from stepstack.cli.chat.items import one_line
from stepstack.cli.chat.review import review_parts
from stepstack.cli.chat.screen import Choices
from stepstack.cli.output import diff_lines
from stepstack.core.errors import UsageError
from stepstack.core.runs import RunReport
from stepstack.core.selection import Selection

CONVERSATIONS_LISTED = 20
KEYS = {
    "@path": "Attach a file or a folder. Tab completes it.",
    "Alt-Enter, Ctrl-J": "Begin a new line. So does \\ before Enter.",
    "Up, Ctrl-R": "Recall or search what you typed before.",
    "Ctrl-X Ctrl-E": "Write the message in $EDITOR.",
    "Ctrl-C": "Stop the turn, or clear the line.",
}


@dataclass(frozen=True)
class Command:
    run: Callable[[Chat, str], object]
    summary: str
    arguments: str = ""


def run_command(chat: Chat, name: str, argument: str) -> None:
    if name not in COMMANDS:
        close = difflib.get_close_matches(name, COMMANDS, n=1)
        fix = f"Did you mean {close[0]}?" if close else "/help lists them."
        raise UsageError(f"There is no command {name}. {fix}")
    if argument and not COMMANDS[name].arguments:
        raise UsageError(f"{name} takes no argument.")
    COMMANDS[name].run(chat, argument)


def _latest(chat: Chat, wanted: Callable[[RunReport], object], missing: str) -> RunReport:
    if found := next(filter(wanted, chat.runs()), None):
        return found
    raise UsageError(f"This conversation has {missing}.")


def _waiting(chat: Chat) -> RunReport:
    return _latest(chat, lambda run: run.proposed, "no change that waits")


def _delivered(chat: Chat) -> RunReport:
    return _latest(chat, lambda run: run.changed and not run.undone, "no delivered change")


def _words(argument: str) -> list[str]:
    """Split at spaces outside double quotes. A path may have the `@` that completed it."""
    return [quoted or bare for quoted, bare in re.findall(r'@?(?:"([^"]+)"|(\S+))', argument)]


def _accept(chat: Chat, argument: str) -> None:
    paths = [word for word in _words(argument) if word != "--unverified"]
    unverified, only = "--unverified" in _words(argument), Selection(paths) if paths else None
    chat.execute(chat.project.accept(_waiting(chat).run, unverified, only))


def _reject(chat: Chat, argument: str) -> None:
    report = _latest(chat, lambda run: run.proposed or run.resumable, "no change that waits")
    only = Selection(_words(argument)) if argument else None
    chat.end_job(chat.project.reject(report.run, only))


def _diff(chat: Chat, _: str) -> None:
    report = _latest(chat, lambda r: r.proposed or (r.changed and not r.undone), "no change")
    title = Text("Not delivered:" if report.proposed else "Delivered:", "bold")
    chat.print(title, *diff_lines(report.proposed or report.delivered))


def _resume(chat: Chat, _: str) -> None:
    report = _latest(chat, lambda run: run.resumable, "no run that has stopped")
    options = chat.options
    names = ("review", "allow", "allow_unconfined", "allow_test_changes", "max_calls", "require")
    given = {name: value for name in names if (value := getattr(options, name))}
    chat.execute(chat.project.resume(report.run, **given))


def _ask(chat: Chat, question: str) -> None:
    if not question:
        chat.options = replace(chat.options, mode="chat" if chat.options.mode == "ask" else "ask")
        is_on = chat.options.mode == "ask"
        chat.print(Text("Ask-only mode: nothing is changed." if is_on else "Changes are allowed."))
    elif job := chat.say(replace(chat.options, text=question, mode="ask")):
        chat.execute(job)


def _new(chat: Chat, _: str) -> None:
    chat.open(None)
    chat.print(Text("This is a new conversation. /conversations lists the earlier ones.", "dim"))


def _conversations(chat: Chat, _: str) -> None:
    if not (found := chat.project.conversations(CONVERSATIONS_LISTED)):
        raise UsageError("This project has no conversation yet.")
    lines = []
    for number, each in enumerate(found, 1):
        when = time.strftime("%b %d %H:%M", time.localtime(each.updated))
        lines.append(one_line(f"{number:>2}  {when}  {each.latest.status:<9}  {each.title}", ""))
    chat.print(*lines)
    line = chat.read("Ctrl-C goes back", Choices("Type a number to open it.", {}))
    if line and line in map(str, range(1, len(found) + 1)):
        chat.open(found[int(line) - 1].conversation)
    elif line and line.isdigit():
        raise UsageError(f"The list has no conversation {line}.")
    elif line:
        chat.put_off(line)


def _help(chat: Chat, _: str) -> None:
    table = Table.grid(padding=(0, 2))
    for name, command in COMMANDS.items():
        table.add_row(Text(f"{name} {command.arguments}", "cyan"), command.summary)
    for key, summary in KEYS.items():
        table.add_row(Text(key, "cyan"), summary)
    chat.print(table)


def _quit(chat: Chat, _: str) -> None:
    raise Quit


COMMANDS = {
    "/ask": Command(_ask, "Ask one question, or switch ask-only mode.", "[QUESTION]"),
    "/diff": Command(_diff, "Show the waiting or the latest change."),
    "/accept": Command(_accept, "Deliver the waiting change, or these files.", "[PATH…]"),
    "/reject": Command(_reject, "Drop the waiting change, or these files.", "[PATH…]"),
    "/files": Command(
        lambda chat, _: review_parts(chat, _waiting(chat), by_hunk=False), "Review file by file."
    ),
    "/hunks": Command(
        lambda chat, _: review_parts(chat, _waiting(chat), by_hunk=True), "Review hunk by hunk."
    ),
    "/undo": Command(
        lambda chat, _: chat.execute(chat.project.undo(_delivered(chat).run)),
        "Reverse the latest delivery.",
    ),
    "/commit": Command(
        lambda chat, text: chat.execute(chat.project.commit(_delivered(chat).run, text or None)),
        "Commit the latest delivery.",
        "[MESSAGE]",
    ),
    "/resume": Command(_resume, "Go on with the turn that stopped."),
    "/new": Command(_new, "Begin a new conversation."),
    "/conversations": Command(_conversations, "Open an earlier conversation."),
    "/help": Command(_help, "List the commands and the keys."),
    "/quit": Command(_quit, "Leave, as Ctrl-D does. Waiting work is kept."),
}
