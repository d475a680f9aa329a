"""A project's transcripts: what the journal holds, plus the text that is still arriving."""

import itertools
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from stepstack.app.transcript.items import fit_to_keep, outcome_item, steps_id, user_item
from stepstack.core.runs import Request, RunReport
from stepstack.core.transcript import (
    Append,
    Item,
    OutcomeItem,
    Put,
    QuestionItem,
    Remove,
    StepsItem,
    ToolItem,
    TranscriptChange,
    Update,
    apply_updates,
)
from stepstack.journal.journal import Journal
from stepstack.journal.reports import report_of, steps_of

Listener = Callable[[TranscriptChange], None]

_sequence = itertools.count(1)


class Transcripts:
    """Reads transcripts, and tells listeners of the changes that this process makes."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._listeners: list[Listener] = []
        self._appended: dict[str, list[str]] = {}
        """For each item, the pieces that came after it was last stored."""

    def subscribe(self, listener: Listener) -> Callable[[], None]:
        """Call the listener with each change, on the thread that makes it. Return how to stop."""
        self._listeners = [*self._listeners, listener]

        def unsubscribe() -> None:
            self._listeners = [each for each in self._listeners if each is not listener]

        return unsubscribe

    @contextmanager
    def unchanging(self) -> Iterator[int]:
        """Hold back changes during the block. Yield a sequence number that later ones exceed."""
        with self._lock:
            yield next(_sequence)

    def items(self, journal: Journal, conversation: str) -> tuple[Item, ...]:
        with self._lock:
            items = {item.id: item for item in journal.transcripts.items(conversation)}
            pieces = [Append(item, "".join(texts)) for item, texts in self._appended.items()]
        apply_updates(items, pieces)
        return tuple(_completed(journal, list(items.values())))

    def publish(self, journal: Journal, conversation: str, run: str, update: Update) -> None:
        """Store an update and pass it on. Appended text is stored only when its item is put."""
        store = journal.transcripts
        with self._lock:
            match update:
                case Append(item, text):
                    self._appended.setdefault(item, []).append(text)
                case Remove(item):
                    self._appended.pop(item, None)
                    store.remove(run, item)
                case Put(StepsItem() as steps):
                    store.put(replace(steps, steps=()))  # The journal has them already.
                case Put(whole):
                    self._appended.pop(whole.id, None)
                    store.put(whole)
            change = TranscriptChange(conversation, next(_sequence), (update,))
            for listener in self._listeners:
                listener(change)


@dataclass(frozen=True)
class RunTranscript:
    """Writes one run's part of a transcript."""

    transcripts: Transcripts
    journal: Journal
    scrub: Callable[[str], str]
    conversation: str
    run: str

    def put(self, item: Item) -> None:
        self._publish(Put(fit_to_keep(item, self.scrub)))

    def append(self, item: str, text: str) -> None:
        self._publish(Append(item, text))

    def remove(self, item: str) -> None:
        self._publish(Remove(item))

    def add_message(self, request: Request) -> None:
        """Add what the user has said."""
        self.put(user_item(self.run, request))

    def add_outcome(self, report: RunReport) -> None:
        """Add how a job ended, after closing whatever it left open."""
        for item in self.journal.transcripts.unfinished(self.run):
            if isinstance(item, ToolItem):
                self.put(replace(item, state="failed"))
            elif isinstance(item, QuestionItem):
                self.put(replace(item, answer=""))
        if any(step.depth for step in report.steps):
            self.put(StepsItem(steps_id(self.run), self.run, report.steps))
        self.put(outcome_item(report, self.journal.transcripts.outcomes(self.run)))

    def _publish(self, update: Update) -> None:
        self.transcripts.publish(self.journal, self.conversation, self.run, update)


def _completed(journal: Journal, items: list[Item]) -> Iterator[Item]:
    """Yield the items with their steps, and with an outcome for each run that ended without one.

    Such a run comes from a journal of format 1, or was killed at its very end.
    """
    last = {item.run: item for item in items}
    for item in items:
        if isinstance(item, StepsItem) and (record := journal.run(item.run)):
            yield fit_to_keep(replace(item, steps=steps_of(journal, record)), str)
        else:
            yield item
        if last[item.run] is item and not isinstance(item, OutcomeItem):
            record = journal.run(item.run)
            if record and record.status != "running":
                earlier = journal.transcripts.outcomes(record.id)
                yield outcome_item(report_of(journal, record), earlier)
