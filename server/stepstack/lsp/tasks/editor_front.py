"""Passes the engine's events, questions and deliveries on to the editor."""

from collections.abc import Sequence

from stepstack.core.cancel import CancelToken
from stepstack.core.changes import FileChange
from stepstack.core.errors import Cancelled
from stepstack.core.events import Activity, Checked, Event, Front, Notice, StepChanged
from stepstack.core.runs import Question
from stepstack.lsp.delivery.deliver import deliver
from stepstack.lsp.editor.diagnostics import PROJECT, PROPOSAL
from stepstack.lsp.session import Session
from stepstack.lsp.tasks.questions import ask
from stepstack.lsp.tasks.task import Task


class EditorFront:
    def __init__(self, session: Session, task: Task) -> None:
        self._session = session
        self._task = task
        self._checked: Checked | None = None

    def emit(self, event: Event) -> None:
        task = self._task
        if isinstance(event, StepChanged | Checked):
            task.delivering = False
        match event:
            case Activity():
                task.activity = event
            case Notice(text) if not (task.quiet or task.in_chat):
                self._session.editor.tell(text)
            case Checked(verdict, changes) if task.kind == "run":
                self._checked = event
                self._session.diagnostics.show(task.folder, PROPOSAL, verdict.findings, changes)
        task.changed.set()

    def ask(self, question: Question, cancel: CancelToken) -> str | None:
        return ask(self._session.editor, self._task, question, cancel)

    def deliver(self, changes: Sequence[FileChange], label: str) -> None:
        session, folder = self._session, self._task.folder
        self._task.delivering = True
        deliver(session.editor, session.documents, folder, changes, label)
        session.diagnostics.show(folder, PROPOSAL, ())
        if checked := self._checked:
            failing = [finding for finding in checked.verdict.tolerated if finding.test]
            findings = [*checked.verdict.findings, *failing]
            session.diagnostics.show(folder, PROJECT, findings, checked.changes)

    def require_trust(self, through: Front | None = None) -> None:
        """Ask for trust if it is missing, and raise Cancelled if the user declines.

        Call this before anything runs the project's code.
        """
        project = self._task.folder.project
        while not self._session.editor.options.trusted and (question := project.trust_question()):
            if (through or self).ask(question, self._task.token) != question.choices[0]:
                raise Cancelled("Nothing was run, because the folder is not trusted.")
            # Commands that changed while the question was open have not been agreed to.
            if project.trust_question() == question:
                project.trust()
                return
