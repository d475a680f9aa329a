"""Reports one task's progress to the editor, on its own thread so that the work never waits."""

import secrets
import time
from concurrent.futures import wait

from lsprotocol import types

from stepstack.core.phrases import duration, headline
from stepstack.core.runs import RunReport
from stepstack.lsp.editor.client import Editor
from stepstack.lsp.editor.generated_documents import generated_path
from stepstack.lsp.session import Session
from stepstack.lsp.tasks.status import report_of, status_of
from stepstack.lsp.tasks.task import Task

_INTERVAL_SECONDS = 0.2
_TOKEN_SECONDS = 2
_SLOW_SECONDS = 3


def task_id(token: types.ProgressToken) -> str:
    return str(token).partition("/")[2]


def report_progress(session: Session, task: Task) -> None:
    """Send progress updates until the task has finished and its last state is sent."""
    bar = _ProgressBar(session.editor, task)
    steps = None
    try:
        while task.live:
            task.changed.clear()
            report = report_of(task)
            if not task.live:
                break
            bar.update(report)
            notify_plugin(session, task, report)
            if task.kind == "run" and report.steps != steps:
                steps = report.steps
                refresh_plan(session, task)
            if not task.finished.wait(_INTERVAL_SECONDS):
                while not task.changed.wait(1):
                    bar.update(report)
    finally:
        bar.end()
    # If the run has been taken up again, its new task speaks for it.
    if task.report and session.tasks.get(task.id) is task:
        notify_plugin(session, task, task.report)


def notify_plugin(session: Session, task: Task, report: RunReport) -> None:
    if session.editor.options.plugin:
        status = status_of(task.folder, report, task)
        session.editor.notify(
            "stepstack/runChanged", {"status": status, "activity": status["activity"]}
        )


def refresh_plan(session: Session, task: Task) -> None:
    path = generated_path(task.folder, "plan", task.id)
    if path.exists():
        session.generated.write_plan(path, lambda: task.folder.project.plan_document(task.id))


class _ProgressBar:
    def __init__(self, editor: Editor, task: Task) -> None:
        self._editor = editor
        self._task = task
        self._token = f"{secrets.token_hex(4)}/{task.id}"
        self._granted = self._create()
        self._message = ""
        title = headline(task.request, 40)
        self._send(types.WorkDoneProgressBegin(title, cancellable=True))

    def update(self, report: RunReport) -> None:
        activity = self._task.activity
        message = "Waiting for your answer" if report.question else activity.text
        if activity.fraction is not None:
            message += f" {activity.fraction:.0%}"
        message, seconds = headline(message), time.time() - self._task.started
        if seconds >= _SLOW_SECONDS and not report.question:
            message = f"{message} ({duration(seconds)})".strip()
        if message != self._message:
            self._message = message
            self._send(types.WorkDoneProgressReport(cancellable=True, message=message))

    def end(self) -> None:
        report = self._task.report
        self._send(types.WorkDoneProgressEnd(message=report.status if report else None))

    def _create(self) -> bool:
        if not self._editor.capability("window.work_done_progress"):
            return False
        params = types.WorkDoneProgressCreateParams(self._token)
        reply = self._editor.request(types.WINDOW_WORK_DONE_PROGRESS_CREATE, params)
        wait([reply], _TOKEN_SECONDS)
        return not reply.done() or not (reply.cancelled() or reply.exception())

    def _send(self, value: object) -> None:
        if self._granted:
            self._editor.notify(types.PROGRESS, types.ProgressParams(self._token, value))
