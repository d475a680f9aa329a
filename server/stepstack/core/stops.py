"""The ways in which a run ends before its work is delivered. All of them can be resumed."""

from stepstack.core.fixes import Fix
from stepstack.core.runs import Question, StopCode, WaitingFor


class RunStopped(Exception):
    """The run cannot go on as it is."""

    def __init__(
        self, code: StopCode, reason: str, question: Question | None = None, fix: Fix | None = None
    ) -> None:
        super().__init__(reason)
        self.code = code
        self.question = question
        self.fix = fix


class RunPaused(Exception):
    """The run waits for the user."""

    def __init__(self, waiting_for: WaitingFor, reason: str, code: StopCode | None = None) -> None:
        super().__init__(reason)
        self.waiting_for = waiting_for
        self.code = code
