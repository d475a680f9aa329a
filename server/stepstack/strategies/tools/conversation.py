"""Reads a step's log as the conversation that its model is shown."""

import json
from dataclasses import dataclass, field

from stepstack.core.findings import Finding
from stepstack.core.messages import Message, Reasoning, Text
from stepstack.core.tokens import clip, estimate_tokens
from stepstack.journal import entries
from stepstack.journal.entries import LogEntry
from stepstack.plan.plan_values import as_text
from stepstack.strategies.sections import findings_text

FINDINGS_SHOWN = 12
IMAGE_TOKENS = 1600
PLAN_RESULT_TOKENS = 6000


@dataclass
class Conversation:
    opened: entries.Opened | None = None
    messages: list[Message] = field(default_factory=list)
    """Only ever extended, until the conversation is replaced by its summary."""
    tokens: int = 0
    last_call: int | None = None
    """The run's number for the latest call of this conversation."""
    earlier_calls: list[int] = field(default_factory=list)
    """The last call of each conversation before this one."""
    full: bool = False
    """The next reply is to be the summary."""
    summary: str = ""
    started: entries.Started = field(default_factory=lambda: entries.Started(0))
    findings: tuple[Finding, ...] = ()
    instruction_files: set[str] = field(default_factory=set)
    touched: list[str] = field(default_factory=list)
    """The files that the latest turn read or changed."""
    reformatted: list[str] = field(default_factory=list)
    """The files that a formatter has changed since the model's last turn."""
    _has_calls: bool = False
    _plan_results: list[str] = field(default_factory=list)

    def read(self, entry: LogEntry) -> None:
        match entry:
            case entries.Started():
                self.started, self.findings = entry, entry.findings
            case entries.GoalsChecked():
                self.findings = entry.findings
            case entries.Opened():
                self._open(entry)
            case entries.WindowFilled():
                self.full = True
            case entries.Compacted():
                self._close()
                self.summary = entry.summary
            case entries.PlanApproved() | entries.PlanStarted(approved=True):
                self._close()
            case entries.Replied() if not self.full:
                self.last_call, self.touched = entry.call if self.opened else None, []
                said = entry.message.text.strip() or entry.message.tool_calls
                self._add(entry.message if said else Message.of("assistant", "(no reply)"))
            case entries.Instructed():
                self.instruction_files.update(entry.instruction_files)
                self.reformatted = []
                self._add(entry.message)
            case entries.Reformatted():
                self.reformatted += entry.paths
            case entries.Performed():
                self._add_result(entry)
            case _:
                self._add_feedback(entry)

    def _open(self, entry: entries.Opened) -> None:
        self.opened, self.messages, self.touched, self.reformatted = entry, [], [], []
        self.instruction_files = set(entry.instruction_files)
        self.tokens = estimate_tokens(json.dumps([vars(tool) for tool in entry.tools]))
        for message in entry.messages:
            self._add(message)

    def _close(self) -> None:
        self.earlier_calls += [self.last_call] if self.last_call else []
        self.opened, self.last_call, self.full = None, None, False

    def _add_result(self, entry: entries.Performed) -> None:
        self.touched += entry.paths
        if entry.message:
            self._plan_results, self._has_calls = [], True
            self._add(entry.message)
        elif entry.informs or entry.result is not None:
            result = clip(as_text(entry.result) or "nothing", PLAN_RESULT_TOKENS)
            self._plan_results.append(f"{entry.label} gave:\n{result}")

    def _add_feedback(self, entry: LogEntry) -> None:
        """Add what the engine or the user has to say, after the results of a plan in text."""
        match entry:
            case entries.UserSaid():
                text = f"The user added:\n{entry.text}"
            case entries.Rejected():
                text = entry.reason + entry.advice
            case entries.ChecksFailed():
                self.findings = entry.findings
                described = findings_text(entry.findings, FINDINGS_SHOWN)
                text = f"Your changes are in the files, but the checks fail:\n\n{described}"
            case entries.PlanEnded(outcome="looked"):
                text = "Go on with the task."
            case _:
                return
        # A model that writes its edits as text does best with its task last, as in a text prompt.
        task = (
            [self.opened.task] if self.opened and self.opened.task and not self._has_calls else []
        )
        images = entry.images if isinstance(entry, entries.UserSaid) else ()
        self._add(Message("user", (Text("\n\n".join([*self._plan_results, text, *task])), *images)))
        self._plan_results = []

    def _add(self, message: Message) -> None:
        self.messages.append(message)
        texts = [message.text, *(call.arguments for call in message.tool_calls)]
        texts += [part.text for part in message.parts if isinstance(part, Reasoning)]
        self.tokens += sum(map(estimate_tokens, texts)) + IMAGE_TOKENS * len(message.images) + 12
