"""A front that passes everything on to the real one, and records it in the transcript."""

import json
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from stepstack.app.transcript.items import LONGEST_TOOL_TEXT, argument_of, new_id, steps_id
from stepstack.app.transcript.reply_stream import ReplyStream
from stepstack.app.transcript.transcripts import RunTranscript
from stepstack.core import events
from stepstack.core.cancel import CancelToken
from stepstack.core.changes import FileChange
from stepstack.core.events import Event, Front
from stepstack.core.runs import Question, RunReport, StepReport
from stepstack.core.transcript import (
    ChecksItem,
    Item,
    NoticeItem,
    QuestionItem,
    StepsItem,
    TextItem,
    ToolItem,
)
from stepstack.journal.reports import parents_first

_SHOWN_AS_WORDS = ("answer", "ask")


class Recorder:
    def __init__(
        self, transcript: RunTranscript, front: Front, steps: Sequence[StepReport]
    ) -> None:
        self._transcript = transcript
        self._front = front
        self._run = transcript.run
        self._lock = threading.Lock()
        self._reply: ReplyStream | None = None
        self._words = ""
        self._calls: dict[str, list[ToolItem]] = defaultdict(list)
        """The open calls by their ids, which the steps under a `plan` call may use again."""
        self._checks: str | None = None
        """The id of the latest item, if that is a verdict. The next verdict replaces it."""
        self._steps = {step.id: step for step in steps}
        self._steps_changed = False

    def emit(self, event: Event) -> None:
        detail = event.detail if isinstance(event, events.ForTranscript) else event
        with self._lock:
            self._record(detail)
        if detail is event:
            self._front.emit(event)

    def ask(self, question: Question, cancel: CancelToken) -> str | None:
        item = QuestionItem(new_id(), self._run, question.text, question.choices, question.kind)
        with self._lock:
            self._show_steps()
            self._add(item)
        answer = self._front.ask(question, cancel)
        self._transcript.put(replace(item, answer=answer or ""))
        return answer

    def deliver(self, changes: Sequence[FileChange], label: str) -> None:
        self._front.deliver(changes, label)

    def end(self, report: RunReport | None) -> None:
        """Store the text that was still arriving, and how the job ended if that is known."""
        with self._lock:
            if self._reply:
                self._reply.store()
            for calls in self._calls.values():
                for call in calls:
                    if call.name not in _SHOWN_AS_WORDS:
                        self._transcript.put(replace(call, state="failed"))
            if report:
                self._transcript.add_outcome(report)

    def _record(self, event: Event | events.TranscriptDetail) -> None:
        if isinstance(event, events.StepChanged):
            self._note_step(event)
            return
        self._show_steps()
        match event:
            case events.ModelAsked():
                self._reply = None if event.aside else ReplyStream(self._transcript, event)
                self._checks, self._words = None, ""
            case events.TextDelta(text, reasoning) if self._reply:
                self._reply.add(text, reasoning=reasoning)
            case events.TextRetracted() if self._reply:
                self._reply = self._reply.retract()
            case events.Spent() if self._reply:
                self._reply.store()
            case events.ReplyRead():
                self._finish_reply(event)
            case events.ToolCalled():
                self._begin_call(event)
            case events.ToolOutput(call, text) if self._calls[call]:
                self._add_output(self._calls[call], text)
            case events.ToolReturned():
                self._end_call(event)
            case events.Checked(verdict) if event.full or not verdict.green:
                item = self._checks or new_id()
                outcome, findings = verdict.outcome, verdict.findings
                self._add(ChecksItem(item, self._run, outcome, verdict.reason, findings))
                self._checks = item
            case events.Notice(text):
                self._add(NoticeItem(new_id(), self._run, text))

    def _add(self, item: Item) -> None:
        self._checks = None
        self._transcript.put(item)

    def _finish_reply(self, read: events.ReplyRead) -> None:
        # A reply that was pasted, or stored before a kill, was not streamed in this job.
        reply = self._reply or ReplyStream(self._transcript, events.ModelAsked())
        self._reply, self._words, self._checks = None, read.words, None
        reply.finish(read)

    def _begin_call(self, call: events.ToolCalled) -> None:
        path = argument_of(call.arguments, "path")
        item = ToolItem(new_id(), self._run, call.name, call.label, call.arguments)
        self._calls[call.id].append(item := replace(item, path=_project_path(path)))
        if call.name not in _SHOWN_AS_WORDS:
            self._add(item)

    def _add_output(self, calls: list[ToolItem], text: str) -> None:
        item = calls[-1] = replace(calls[-1], text=calls[-1].text + text)
        if len(item.text) <= 2 * LONGEST_TOOL_TEXT:
            self._transcript.append(item.id, text)
        else:
            calls[-1] = replace(item, text=item.text[-LONGEST_TOOL_TEXT:])
            self._transcript.put(calls[-1])

    def _end_call(self, call: events.ToolReturned) -> None:
        begun = self._calls[call.id]
        item = begun.pop() if begun else ToolItem(new_id(), self._run, call.name, call.label)
        if call.failed or call.name not in _SHOWN_AS_WORDS:
            self._add(replace(item, text=call.result, state="failed" if call.failed else "done"))
        elif call.name == "answer" and (value := argument_of(item.arguments, "value")) is not None:
            words = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            if words.strip() not in self._words:
                self._add(TextItem(item.id, self._run, words))

    def _note_step(self, event: events.StepChanged) -> None:
        """Note the change. A plan announces all its steps at once, which are shown together."""
        step, known = event.step, self._steps.get(event.step.id)
        if event.dropped or (known and known.state == "pending"):
            self._steps.pop(step.id, None)  # It takes its place when it begins.
        if not event.dropped:
            self._steps[step.id] = step
        self._steps_changed = True

    def _show_steps(self) -> None:
        if self._steps_changed and any(step.depth for step in self._steps.values()):
            steps = sorted(self._steps.values(), key=lambda step: step.state == "pending")
            item = StepsItem(steps_id(self._run), self._run, tuple(parents_first(steps)))
            self._transcript.put(item)
        self._steps_changed = False


def _project_path(path: object) -> str | None:
    """Return a call's `path` argument, unless it leads out of the project."""
    if not isinstance(path, str) or ":" in path:
        return None
    parts = path.replace("\\", "/").removeprefix("./").split("/")
    return None if {"", ".."} & {*parts} else "/".join(parts)
