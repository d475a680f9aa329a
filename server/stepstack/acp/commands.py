"""The slash commands. Each acts on the latest run of the session's conversation that it fits."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass

from acp import schema

from stepstack.acp.review import change_call
from stepstack.acp.session import Session
from stepstack.app.job import Job
from stepstack.core.errors import UsageError
from stepstack.core.runs import RunReport
from stepstack.core.selection import Selection


class CommandRefused(UsageError):
    """A command is unknown, or has nothing to act on."""


@dataclass(frozen=True)
class Command:
    description: str
    run: Callable[[Session, str], Job | RunReport]
    hint: str = ""
    """What may follow the command's name."""
    runs_code: bool = True
    """It may run the project's checks or hooks, and so needs trust."""


def _review(session: Session, _: str) -> RunReport:
    report = _waiting(session)
    if report.waiting_for != "review":
        session.view.show_call(**change_call(session, report), status="failed")
    return report


def _accept(session: Session, words: str) -> Job:
    paths = [word for word in _split(words) if word != "--unverified"]
    unverified = "--unverified" in _split(words)
    return session.project.accept(_waiting(session).run, unverified, _selection(paths))


def _reject(session: Session, words: str) -> RunReport:
    report = _latest(session, lambda r: r.proposed or r.resumable, "No change waits")
    return session.project.reject(report.run, _selection(_split(words)))


def _resume(session: Session, _: str) -> Job:
    report = _latest(session, lambda r: r.resumable, "No run has stopped")
    return session.project.resume(report.run, review=True)


def _undo(session: Session, _: str) -> Job:
    return session.project.undo(_delivered(session).run)


def _commit(session: Session, message: str) -> Job:
    return session.project.commit(_delivered(session).run, message or None)


COMMANDS = {
    "review": Command("Show the waiting change again", _review),
    "accept": Command("Apply the waiting change, or some of its files", _accept, "files"),
    "reject": Command("Drop the waiting change, or some of its files", _reject, "files", False),
    "resume": Command("Go on with a run that stopped", _resume),
    "undo": Command("Take back the last change, and keep your later edits", _undo, "", False),
    "commit": Command("Commit the last change, and nothing else", _commit, "message"),
}


def available_commands() -> schema.AvailableCommandsUpdate:
    commands = []
    for name, command in COMMANDS.items():
        commands.append(schema.AvailableCommand(name=name, description=command.description))
        if command.hint:
            hint = schema.UnstructuredCommandInput(hint=f"{command.hint} (optional)")
            commands[-1].input = schema.AvailableCommandInput(hint)
    return schema.AvailableCommandsUpdate(available_commands=commands)


def command_in(text: str) -> tuple[Command, str] | None:
    """Return the command that a prompt begins with, and the words after it."""
    found = re.fullmatch(r"/([a-z]+)(?:\s+(.*))?", text.strip(), re.DOTALL)
    # With more words, an unknown name may be a path or a route, as in "/health returns 500".
    if not found or (found[1] not in COMMANDS and found[2]):
        return None
    name, words = found[1], found[2] or ""
    if name not in COMMANDS:
        raise CommandRefused(f"There is no command /{name}. Use /{', /'.join(COMMANDS)}.")
    if words and not COMMANDS[name].hint:
        raise CommandRefused(f"/{name} takes no more words. Send it alone.")
    return COMMANDS[name], words


def next_steps(report: RunReport) -> str:
    """Say how to go on from a run that has stopped."""
    if report.question and not report.question.choices:
        return ""
    if report.waiting_for == "review":
        return "The change waits. Send /review, /accept or /reject, or say what to do differently."
    if not report.resumable:
        return ""
    drop = " /review shows the work so far, and /reject drops it." if report.proposed else ""
    return f"To go on, send /resume or another message.{drop}"


def _waiting(session: Session) -> RunReport:
    return _latest(session, lambda report: report.proposed, "No change waits")


def _delivered(session: Session) -> RunReport:
    return _latest(session, lambda r: r.changed and not r.undone, "No delivered change stands")


def _latest(session: Session, fits: Callable[[RunReport], object], missing: str) -> RunReport:
    if report := next(filter(fits, session.reports()), None):
        return report
    raise CommandRefused(f"{missing} in this conversation.")


def _split(words: str) -> list[str]:
    try:
        return [word.strip("`@") for word in shlex.split(words.replace("\\", "/"))]
    except ValueError:
        raise CommandRefused(
            'A quote is not closed. Write a path with spaces as "a b.py".'
        ) from None


def _selection(paths: list[str]) -> Selection | None:
    return Selection(tuple(paths)) if paths else None
