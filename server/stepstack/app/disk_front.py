"""The front end of the terminal and the Python API: it delivers to the files on disk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from stepstack.app.project import Project
from stepstack.core.cancel import CancelToken
from stepstack.core.changes import FileChange
from stepstack.core.events import Event
from stepstack.core.runs import Question
from stepstack.workspace.delivery import deliver_to_disk


@dataclass(frozen=True)
class DiskFront:
    project: Project
    on_event: Callable[[Event], None] | None = None
    on_question: Callable[[Question], str | None] | None = None

    def emit(self, event: Event) -> None:
        if self.on_event:
            self.on_event(event)

    def ask(self, question: Question, cancel: CancelToken) -> str | None:
        return self.on_question(question) if self.on_question else None

    def deliver(self, changes: Sequence[FileChange], label: str) -> None:
        deliver_to_disk(self.project.root, changes, self.project.state_folder)
