"""One turn: from a prompt to the reason for which the agent stopped."""

from collections.abc import Sequence
from typing import Literal

from acp import RequestError, schema

from stepstack.acp.commands import COMMANDS, CommandRefused, command_in, next_steps
from stepstack.acp.front import SessionFront
from stepstack.acp.prompts import Block, request_from
from stepstack.acp.review import review
from stepstack.acp.session import Session
from stepstack.app.job import Job
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import Cancelled, StepstackError
from stepstack.core.phrases import headline
from stepstack.core.runs import Request, RunReport

StopReason = Literal["end_turn", "max_turn_requests", "cancelled"]
INTERNAL_ERROR = -32603


def take_turn(session: Session, prompt: Sequence[Block], cancel: CancelToken) -> StopReason:
    """Answer a prompt. It ends in an error if the model or the project could not be used."""
    session.view.begin_turn()
    try:
        request = request_from(session, prompt)
        was_sent = session.turn_lock.locked() and _send_to_run(session, request)
        with session.turn_lock:
            cancel.check()
            return "end_turn" if was_sent else _Turn(session, cancel).take(request)
    except StepstackError as error:
        if cancel.cancelled or isinstance(error, Cancelled):
            return "cancelled"
        # Not every editor keeps an error in the thread.
        session.view.say(str(error))
        if isinstance(error, CommandRefused):
            return "end_turn"
        raise


def _send_to_run(session: Session, request: Request) -> bool:
    """Give the message to the run under way, if there is one that can still take it."""
    running = [report.run for report in session.reports() if report.status == "running"]
    if not running or request.text.startswith("/"):
        return False
    if sent := session.project.send(running[0], request):
        session.view.say(sent.reason)
    return bool(sent)


class _Turn:
    def __init__(self, session: Session, cancel: CancelToken) -> None:
        self._session = session
        self._cancel = session.buffers.cancel = cancel
        self._front = SessionFront(session)

    def take(self, request: Request) -> StopReason:
        session = self._session
        if named := command_in(request.text):
            command, words = named
            if command.runs_code:
                self._front.require_trust(self._cancel)
            started = command.run(session, words)
            asks = command is COMMANDS["review"]
            reviews = asks or command is COMMANDS["resume"]
        else:
            started, asks, reviews = self._say(request), False, True
        report = self._execute(started) if isinstance(started, Job) else started
        if report.status == "running":
            session.view.say(report.reason)
        shown = report if reviews and report.waiting_for == "review" else None
        if shown:
            report = review(session, shown, self._cancel, self._execute, must_ask=asks)
        if report.waiting_for == "review" and report is not shown:
            session.view.say(report.reason)
        return self._end(report)

    def _say(self, request: Request) -> Job | RunReport:
        session = self._session
        session.project.configure()
        session.project.model.warm()  # Without a model, there is no reason to ask for trust.
        self._front.require_trust(self._cancel)
        conversation = session.conversation if session.reports() else None
        started = session.project.say(conversation, request)
        if conversation is None:
            session.save(conversation=started.run)
            session.editor.send(schema.SessionInfoUpdate(title=headline(request.text)))
        return started

    def _execute(self, job: Job) -> RunReport:
        return job.execute_until(self._cancel, self._front)

    def _end(self, report: RunReport) -> StopReason:
        self._session.view.say(next_steps(report))
        if self._cancel.cancelled:
            return "cancelled"
        if report.status == "failed" and report.stop_code in ("endpoint", "setup"):
            raise RequestError(INTERNAL_ERROR, report.reason)
        return "max_turn_requests" if report.stop_code == "budget" else "end_turn"
