"""Reads a step's log for whether a model with tools is still making progress."""

from dataclasses import dataclass, field

from stepstack.core.messages import ToolCall
from stepstack.core.phrases import headline
from stepstack.journal import entries
from stepstack.journal.entries import LogEntry
from stepstack.strategies.sections import findings_reason
from stepstack.strategies.text.attempts import MOST_PLANS, MOST_REPEATS, MOST_STALLS, Attempts

MOST_REPEATED_TURNS = 4
MOST_FAILED_TURNS = 10
MOST_IDLE_MESSAGES = 2


@dataclass
class Turns:
    used_tools: bool = False
    prefers_text: bool = False
    """It has called no tool and is stuck, so the text strategy takes over the step."""
    repeated_turns: int = 0
    """Turns in a row that only made earlier calls again, with nothing changed in between."""
    failed_turns: int = 0
    failed_plans: int = 0
    idle_messages: int = 0
    """Messages in a row that ended the step with nothing done."""
    stalls: int = 0
    repeats: int = 0
    reason: str = ""
    """Why the checks or the last reply failed, for the user."""
    rejection: entries.Rejected | None = None
    steps_changed_files: bool = False
    """Its plan's steps made changes, which may have been delivered already."""
    checks_failed: bool = False
    told_of_revert: bool = False
    told_of_scratch: bool = False
    told_of_lines: bool = False
    _in_plan: bool = False
    _as_text: Attempts = field(default_factory=Attempts)
    _words: str = ""
    _calls: list[ToolCall] = field(default_factory=list)
    _edits: set[int] = field(default_factory=set)
    _since_last_edit: set[int] = field(default_factory=set)
    _failed_trees: set[str] = field(default_factory=set)
    _failing: set[str] = field(default_factory=set)

    @property
    def give_up_reason(self) -> str | None:
        if self.idle_messages >= MOST_IDLE_MESSAGES:
            return f"The model changed nothing. It said: {headline(self._words, 600) or 'nothing'}"
        if self.repeated_turns >= MOST_REPEATED_TURNS:
            return "The model kept making the same calls."
        if self.failed_turns >= MOST_FAILED_TURNS:
            return "The model's tool calls kept failing."
        if self.failed_plans >= MOST_PLANS:
            return "The model's plans kept failing."
        stuck = self.stalls >= MOST_STALLS or self.repeats >= MOST_REPEATS
        return self.reason if stuck and self.used_tools else None

    def read(self, entry: LogEntry) -> None:
        match entry:
            case entries.Replied():
                self._words, self._calls = entry.message.text, [*entry.message.tool_calls]
            case entries.Accepted(calls_tools=True):
                self.used_tools = True
                # Counted until one of the turn's calls shows otherwise.
                self.repeated_turns += 1
                self.failed_turns += 1
            case entries.Accepted():
                self.idle_messages = 0
            case entries.Performed() if entry.message:
                self._after_call(self._calls.pop(0), entry)
            case entries.Performed(name="do"):
                self.steps_changed_files |= bool(entry.paths)
            case entries.PlanStarted():
                self._in_plan = bool(self._calls)
            case entries.ChecksFailed():
                self._after_findings(entry)
            case entries.Rejected(kind="scratch-files"):
                self.told_of_scratch = True
            case entries.Rejected(kind="lines-not-run"):
                self.told_of_lines = True
            case entries.Rejected():
                self.told_of_revert |= entry.kind == "reverted"
                self.idle_messages += entry.kind == "no-action"
                self.stalls, self.reason, self.rejection = self.stalls + 1, entry.reason, entry
            case entries.Compacted():
                self._since_last_edit.clear()
            case entries.UserSaid() | entries.Resumed():
                self.repeated_turns = self.failed_turns = self.idle_messages = 0
                self.stalls = self.repeats = self.failed_plans = 0
        self._watch_text_replies(entry)

    def _watch_text_replies(self, entry: LogEntry) -> None:
        if not (self.used_tools or self.prefers_text):
            self._as_text.read(entry)
            self.prefers_text = self._as_text.restarts

    def _after_call(self, call: ToolCall, result: entries.Performed) -> None:
        fingerprint = hash((call.name, call.arguments))
        known = self._edits if result.changed else self._since_last_edit
        repeated = fingerprint in known
        # Repeating a call that failed counts double.
        self.repeated_turns = self.repeated_turns + result.failed if repeated else 0
        if self._in_plan:
            self.failed_plans = self.failed_plans + 1 + repeated if result.failed else 0
        self._in_plan = False
        known.add(fingerprint)
        if result.changed:
            self._since_last_edit.clear()
            self.idle_messages = 0
        if not result.failed:
            self.failed_turns = 0

    def _after_findings(self, entry: entries.ChecksFailed) -> None:
        failing = {finding.key for finding in entry.findings}
        same_tree = entry.digest in self._failed_trees
        fixed_some = bool(self._failing - failing) and not same_tree
        self.stalls = 1 if fixed_some and len(failing) <= len(self._failing) else self.stalls + 1
        self.repeats, self.checks_failed = self.repeats + same_tree, True
        self._failed_trees.add(entry.digest)
        self._failing, self.reason = failing, findings_reason(entry.findings)
