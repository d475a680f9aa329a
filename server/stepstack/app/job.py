"""Work on one run, claimed when it is made and done on whichever thread executes it."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from filelock import BaseFileLock

from stepstack.app.services import ProjectServices
from stepstack.app.transcript.items import new_id
from stepstack.app.transcript.recorder import Recorder
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import (
    Cancelled,
    DeliveryError,
    EndpointError,
    InvalidReply,
    StepstackError,
)
from stepstack.core.events import Front
from stepstack.core.runs import RunReport, Status, StopCode
from stepstack.core.stops import RunPaused, RunStopped
from stepstack.core.transcript import NoticeItem
from stepstack.journal.records import RunRecord
from stepstack.journal.reports import report_of, steps_of

Task = Callable[[RunRecord, Front, CancelToken], str]
"""Does the work and says how it ended."""


class Job:
    def __init__(
        self,
        services: ProjectServices,
        record: RunRecord,
        claim: BaseFileLock,
        task: Task,
        commit: Task | None = None,
    ) -> None:
        self.run = record.id
        self.conversation = record.conversation or record.id
        self.in_chat = record.request.mode != "run"
        self._settings = services.settings
        self._journal = services.journal
        self._transcript = services.transcript_of(record)
        self._record = record
        self._claim = claim
        self._task = task
        self._commit_task = commit
        self._cancel = CancelToken()
        self._cancel_reason = "Cancelled. The work so far is kept."

    def cancel(self, reason: str | None = None) -> None:
        self._cancel_reason = reason or self._cancel_reason
        self._cancel.cancel()

    def recorded(self, front: Front) -> Recorder:
        """Return a front whose events and questions also go into the run's transcript."""
        return Recorder(self._transcript, front, steps_of(self._journal, self._record))

    def execute_until(self, cancel: CancelToken, front: Front) -> RunReport:
        """Execute the job under the caller's own token, which may be cancelled already."""
        with ExitStack() as watching:
            try:
                watching.enter_context(cancel.on_cancel(self.cancel))
            except Cancelled:
                self.cancel()
            return self.execute(front)

    def execute(self, front: Front) -> RunReport:
        """Do the work and return its report, however it ends."""
        with ExitStack() as ending:
            ending.callback(self._claim.release)
            recorder = self.recorded(front)
            try:
                report = self._work(recorder)
            except BaseException:
                stored = report_of(self._journal, self._record)
                recorder.end(None if stored.status == "running" else stored)
                raise
            recorder.end(report)
            return report

    def _work(self, front: Front) -> RunReport:
        seconds_before, began = self._record.seconds, time.monotonic()
        try:
            self._cancel.check()
            self._end("done", self._task(self._record, front, self._cancel))
        except (RunStopped, RunPaused, StepstackError) as ending:
            self._end_early(ending, seconds_before + time.monotonic() - began)
        report = report_of(self._journal, self._record)
        if self._commit_task and report.status == "done" and report.changed:
            return self._commit(self._commit_task, front, report.reason)
        return report

    def _commit(self, task: Task, front: Front, opening: str = "") -> RunReport:
        """Commit the delivery. A failure is reported but not stored: the run is as it was."""
        record = self._record
        try:
            reason = f"{opening} {task(record, front, self._cancel)}".strip()
        except (RunStopped, StepstackError) as error:
            report = replace(report_of(self._journal, record), reason=f"{opening} {error}".strip())
            if isinstance(error, Cancelled):
                return replace(report, status="cancelled")
            code = error.code if isinstance(error, RunStopped) else _stop_code(error)
            return replace(report, status="failed", stop_code=code)
        if record.status == "done":
            record.reason = reason
        self._journal.save_run(record)
        report = report_of(self._journal, record)
        return replace(report, status="done", reason=reason, stop_code=None, waiting_for=None)

    def _end_early(self, ending: Exception, seconds: float) -> None:
        # What is in memory may be half of a move that was not stored.
        self._record = record = self._journal.run(self.run) or self._record
        record.seconds = seconds
        match ending:
            case RunPaused():
                record.waiting_for = ending.waiting_for
                self._end("waiting", str(ending), ending.code)
            case RunStopped():
                record.question, record.fix = ending.question, ending.fix
                self._end("failed", str(ending), ending.code)
            case Cancelled():
                self._end("cancelled", self._cancel_reason)
            case StepstackError():
                named = self._settings.with_places
                record.fix = ending.fix and replace(ending.fix, cause=named(ending.fix.cause))
                self._end("failed", named(str(ending)), _stop_code(ending))

    def _end(self, status: Status, reason: str, code: StopCode | None = None) -> None:
        record = self._record
        record.status, record.reason, record.stop_code = status, reason, code
        record.resumable = status != "done" and record.kind == "run"
        with self._journal.transaction():
            unread = [] if record.resumable else self._journal.inbox(record.id, remove=True)
            late = [f"This message came too late, so send it again: {m.text}" for m in unread]
            record.warnings += late
            self._journal.save_run(record)
        for text in late:
            self._transcript.put(NoticeItem(new_id(), record.id, text))


class UndoJob(Job):
    """An undo that fails leaves its run as it was."""

    def _work(self, front: Front) -> RunReport:
        try:
            self._cancel.check()
            reason = self._task(self._record, front, self._cancel)
            self._record.undone = True
            self._end("done", reason)
            return report_of(self._journal, self._record)
        except StepstackError as error:
            report = report_of(self._journal, self._record)
            if isinstance(error, Cancelled):
                return replace(report, status="cancelled", reason="Cancelled. Nothing was undone.")
            return replace(report, status="failed", stop_code="conflict", reason=str(error))


class ScriptJob(Job):
    """Writes a script. It cannot be resumed, so an error is raised once it has been stored."""

    def _end_early(self, ending: Exception, seconds: float) -> None:
        super()._end_early(ending, seconds)
        if isinstance(ending, StepstackError):
            raise ending

    def _end(self, status: Status, reason: str, code: StopCode | None = None) -> None:
        super()._end(status, "Cancelled." if status == "cancelled" else reason, code)


class CommitJob(Job):
    """Commits what an earlier job delivered."""

    def _work(self, front: Front) -> RunReport:
        return self._commit(self._task, front)


def _stop_code(error: Exception) -> StopCode:
    if isinstance(error, EndpointError):
        return "endpoint"
    if isinstance(error, DeliveryError):
        return "conflict"
    return "checks" if isinstance(error, InvalidReply) else "setup"
