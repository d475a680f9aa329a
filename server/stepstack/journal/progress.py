"""Where a step stands, as its log tells it, whichever strategy is at work."""

from dataclasses import dataclass, field, replace
from typing import Any

from stepstack.core.messages import ToolCall
from stepstack.journal import entries
from stepstack.journal.entries import LogEntry, Performed, Phase
from stepstack.workspace.snapshot import Snapshot

SHOWN_WHOLE_CHARACTERS = 12_000


@dataclass
class Progress:
    phase: Phase = "ask"
    start_checkpoint: int = 0
    needs_goal_check: bool = False
    reply: entries.Replied | entries.Pasted | None = None
    accepted: entries.Accepted = field(default_factory=entries.Accepted)
    edited: bool = False
    note: str = ""
    deferred: bool = False
    answered: bool = False
    result: Any = None
    plan: entries.PlanStarted | None = None
    plan_results: list[Performed] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    """The model's tool calls that have no result yet. A running plan belongs to the first."""
    call_started: bool = False
    call_failed: bool = False
    saw_failure: bool = False
    """A command or a check of this turn failed."""
    was_held_back: bool = False
    calls_answered: int = 0
    _versions_read: dict[str, str] = field(default_factory=dict)
    _parts_read: dict[str, Performed] = field(default_factory=dict)

    def lines_read(self, tree: Snapshot, path: str) -> int:
        """Return how many of the file's first lines the model has read, in one call or several."""
        part = self._parts_read.get(path)
        return part.read_up_to if part and part.version == tree.users_version(path) else 0

    def files_read(self, tree: Snapshot) -> set[str]:
        """Return the files that the model has seen in full and the user has not edited since."""
        return {
            path
            for path, version in self._versions_read.items()
            if tree.users_version(path) == version
        }

    @property
    def plan_approved(self) -> bool:
        return self.plan is not None and self.plan.approved

    def read(self, entry: LogEntry) -> None:
        match entry:
            case entries.Started():
                self.start_checkpoint, self.needs_goal_check = entry.checkpoint, entry.checks_goals
            case entries.GoalsChecked():
                self.needs_goal_check = False
            case entries.Opened():
                self._versions_read, self._parts_read = dict(entry.whole), {}
            case entries.Replied() | entries.Pasted():
                self.reply, self.phase = entry, "read"
            case entries.Accepted():
                self._accept(entry)
            case entries.PlanStarted() | entries.PlanApproved() | entries.PlanEnded():
                self._follow_plan(entry)
            case entries.CallStarted():
                self.call_started = True
            case Performed():
                self._perform(entry)
            case entries.Rejected() | entries.ChecksFailed() | entries.Compacted():
                self.phase, self.plan, self.plan_results = "ask", None, []
            case entries.UserSaid():
                self.phase = "ask"
            case entries.Reopened():
                self.phase, self.edited = "check", False
            case entries.Migrated():
                self.phase, self.deferred = entry.phase, entry.deferred
                self.answered, self.result = entry.answered, entry.result

    def _accept(self, entry: entries.Accepted) -> None:
        self.accepted, self.edited, self.note = entry, entry.edited, entry.note
        self.answered, self.result = entry.answer is not None, entry.answer
        self.deferred = self.call_failed = self.saw_failure = False
        self.calls = [*self.reply.message.tool_calls] if self.reply and entry.calls_tools else []
        self.phase = "call" if self.calls else "check"

    def _follow_plan(
        self, entry: entries.PlanStarted | entries.PlanApproved | entries.PlanEnded
    ) -> None:
        match entry:
            case entries.PlanStarted():
                self.phase, self.plan, self.plan_results = "plan", entry, []
            case entries.PlanApproved():
                self.plan = self.plan and replace(self.plan, approved=True)
            case entries.PlanEnded():
                self.plan, self.plan_results = None, []
                self.edited = self.edited and entry.outcome != "delegated"
                self.phase = "ask" if entry.outcome == "looked" else "check"
        if self.plan_approved and self.calls:
            # The plan is now the user's, and no longer a call that the model waits on.
            self.calls, self.edited, self.answered = [], False, False

    def _perform(self, entry: Performed) -> None:
        if entry.read_up_to:
            self._parts_read[entry.paths[0]] = entry
        # The model is shown only the ends of a long file that its plan has read.
        if entry.file_read and (entry.message or len(entry.result) <= SHOWN_WHOLE_CHARACTERS):
            self._versions_read[entry.file_read] = entry.version
        if entry.deferral is not None:
            self.deferred = True
            self.note = f"{self.note} Left for later: {entry.deferral}".strip()
        if entry.answers:
            self.answered, self.result = True, entry.result
        if entry.message is None:
            self.plan_results.append(entry)
            return
        del self.calls[0]
        self.calls_answered += 1
        self.plan, self.plan_results, self.call_started = None, [], False
        self.call_failed |= entry.failed
        self.saw_failure |= entry.unsuccessful
        if self.answered and not self.calls:
            # The answer was written before its turn's results were known. A command may be meant
            # to fail, so that voids an answer only once.
            held_back = self.saw_failure and not self.was_held_back
            self.answered = not (self.call_failed or held_back)
            self.was_held_back |= held_back
        self.phase = "call" if self.calls else "check" if self.answered else "ask"
