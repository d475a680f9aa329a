"""Reads a step's log for how its attempts have gone, and decides what to try next.

Models repeat themselves, so each failure changes the approach: retry with the findings, restart
without the failed code, split the step, and at last give up.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from stepstack.core.findings import Finding
from stepstack.core.tokens import clip
from stepstack.journal import entries
from stepstack.journal.entries import Approach, LogEntry, Rejected, Traced
from stepstack.plan.plan_values import as_text
from stepstack.strategies.sections import findings_reason
from stepstack.strategies.strategy_protocol import Decision, GiveUp, Restart, Retry, Split

MOST_STALLS = 6
MOST_REPEATS = 3
MOST_PLANS = 3
MOST_LOOKS = 12
RETRIES_IN_A_ROW = 3
MOST_SEEN = 20
SEEN_TOKENS = 6000
LOOKED_ENOUGH = Rejected("invalid", "You have looked enough. Now make the change, or answer.")


@dataclass
class Attempts:
    approach: Approach = "first"
    best_checkpoint: int = 0
    """The best work so far. A restart begins there."""
    best_findings: tuple[Finding, ...] = ()
    findings: tuple[Finding, ...] = ()
    """What the latest attempt broke or left broken."""
    rejection: Rejected | None = None
    """What the next prompt has to tell the model, apart from the findings."""
    stalls: int = 0
    """Attempts since the last one that made progress."""
    repeats: int = 0
    cuts: int = 0
    looks: int = 0
    plans: int = 0
    trace: Traced = field(default_factory=lambda: Traced("", ()))
    seen: list[str] = field(default_factory=list)
    """The results of what its plans looked at."""
    files: list[str] = field(default_factory=list)
    """The files that its plans read, latest first."""
    kept_calls: list[int] = field(default_factory=list)
    _fingerprints: set[str] = field(default_factory=set)
    _reply: str = ""
    _remarks: tuple[str, ...] = ()

    @property
    def feedback(self) -> str:
        return self.rejection.reason + self.rejection.advice if self.rejection else ""

    @property
    def restarts(self) -> bool:
        """Whether the next attempt starts from the best checkpoint, without the failed code."""
        return self.approach in ("restart", "split")

    @property
    def exhausted(self) -> bool:
        return (
            self.stalls >= MOST_STALLS or self.repeats >= MOST_REPEATS or self.plans >= MOST_PLANS
        )

    @property
    def reason(self) -> str:
        """Why the last attempt failed, for the user."""
        if self.findings:
            return findings_reason(self.findings)
        if self.rejection and self.rejection.kind == "no-change":
            return "The model's replies changed nothing: the code is already like that."
        return self.rejection.reason if self.rejection else ""

    def decision(self) -> Decision:
        if self.exhausted:
            return GiveUp(self.reason, self.rejection)
        if self.restarts:
            kind = Split if self.approach == "split" else Restart
            return kind(self.reason, self.best_checkpoint)
        return Retry(self.reason)

    def read(self, entry: LogEntry) -> None:
        match entry:
            case entries.Started() | entries.GoalsChecked() | entries.Reopened():
                self._begin(entry)
            case entries.Replied() | entries.Pasted():
                self._reply = entry.message.text
                self.kept_calls += [entry.call] if isinstance(entry, entries.Replied) else []
            case entries.Accepted():
                self._remarks = entry.remarks
            case entries.Performed():
                self._remember(entry)
            case entries.PlanEnded():
                self._after_plan(entry)
            case entries.ChecksFailed():
                self._after_findings(entry)
            case Rejected():
                self._after_rejection(entry)
            case Traced():
                self.trace = entry
            case entries.UserSaid():
                self.rejection = Rejected("invalid", "", f"The user added: {entry.text}")
                self._reset_attempts()
            case entries.Resumed() if self.exhausted:
                self._reset_attempts()
            case entries.Migrated():
                self._restore(entry)

    def _begin(self, entry: entries.Started | entries.GoalsChecked | entries.Reopened) -> None:
        match entry:
            case entries.Started():
                self._keep(entry.checkpoint, entry.findings)
                self.rejection = Rejected("invalid", entry.note) if entry.note else None
                self.seen = [entry.seen] if entry.seen else []
            case entries.GoalsChecked():
                rejection = self.rejection
                self._keep(entry.checkpoint, entry.findings)
                self.rejection = rejection
            case entries.Reopened():
                self._keep(entry.checkpoint, ())
                self._reset_attempts()
                self.cuts, self.looks, self.seen, self._fingerprints = 0, 0, [], set()
                self.trace = Traced("", ())

    def _keep(self, checkpoint: int, findings: Sequence[Finding]) -> None:
        """Keep the work up to the checkpoint, whatever later attempts do."""
        self.best_checkpoint, self.approach, self.rejection = checkpoint, "first", None
        self.best_findings = self.findings = tuple(findings)

    def _reset_attempts(self) -> None:
        self.stalls = self.repeats = self.plans = 0

    def _remember(self, call: entries.Performed) -> None:
        if call.file_read:
            # The prompt then shows the file as it is at that time.
            self.files = list(dict.fromkeys([call.file_read, *self.files]))
        elif call.informs:
            seen = f"{call.label} gave:\n{clip(as_text(call.result) or 'nothing', SEEN_TOKENS)}"
            self.seen = [*(old for old in self.seen if old != seen), seen][-MOST_SEEN:]

    def _after_plan(self, entry: entries.PlanEnded) -> None:
        """Record a plan. One that only looked is a failure if it is a repeat, or after 12 looks."""
        if entry.outcome != "acted":
            self.best_checkpoint = entry.checkpoint
        if entry.outcome == "looked":
            self.looks, self.rejection = self.looks + 1, None
            repeated = self._is_repeat(self._reply)
            if repeated or self.looks > MOST_LOOKS:
                self.rejection = LOOKED_ENOUGH
                self._stall(repeated=repeated)

    def _after_findings(self, entry: entries.ChecksFailed) -> None:
        same_tree = self._is_repeat(entry.digest)
        if self._is_progress(entry.findings) and not same_tree:
            self._make_progress(entry)
            return
        no_effect = _symptoms(entry.findings) == _symptoms(self.findings)
        self.findings = entry.findings
        self._stall(repeated=same_tree)
        if self.approach != "split":
            stuck = same_tree or no_effect or self.stalls == RETRIES_IN_A_ROW + 1
            self.approach = "restart" if stuck else "retry"
        remarks = " ".join(self._remarks) if self.approach == "retry" else ""
        self.rejection = Rejected("invalid", remarks) if remarks else None

    def _is_progress(self, findings: Sequence[Finding]) -> bool:
        """Whether an attempt fixed something and broke nothing."""
        return {f.key for f in findings} < {f.key for f in self.best_findings or self.findings}

    def _make_progress(self, entry: entries.ChecksFailed) -> None:
        self._keep(entry.checkpoint, entry.findings)
        self.stalls = self.repeats = 0

    def _after_rejection(self, entry: Rejected) -> None:
        repeated = self._is_repeat(self._reply)
        if entry.kind == "step-failed":
            self._keep(entry.checkpoint, self.best_findings)
            self.plans += 1 + repeated
            self.rejection, self.kept_calls = entry, self.kept_calls[:-1]
            return
        if entry.kind == "reverted":
            self.findings = self.best_findings
        if entry.kind == "plan-failed":
            self.best_checkpoint = entry.checkpoint
        self.rejection = entry
        self._stall(repeated=repeated)
        if (repeated or entry.kind == "still-failing") and self.approach != "split":
            self.approach = "restart"
        if entry.kind == "cut-off":
            self.cuts += 1
            self.approach = "split" if self.cuts > 1 else self.approach

    def _stall(self, *, repeated: bool) -> None:
        """Count an attempt that made no progress. The last but one is asked to split the step."""
        self.kept_calls = self.kept_calls[:-1]
        self.stalls += 1
        self.repeats += repeated
        if self.stalls == MOST_STALLS - 1 or (repeated and self.repeats == MOST_REPEATS - 1):
            self.approach = "split"
        elif self.approach == "split":
            self.approach = "restart"

    def _is_repeat(self, text: str) -> bool:
        """Remember a reply or a tree's digest, and return whether it was seen before."""
        fingerprint = hashlib.sha256(text.encode("utf-8", "replace")).hexdigest()[:16]
        known = fingerprint in self._fingerprints
        self._fingerprints.add(fingerprint)
        return known

    def _restore(self, old: entries.Migrated) -> None:
        self.approach, self.rejection, self.trace = old.approach, old.rejection, old.trace
        self.best_checkpoint, self.best_findings = old.best_checkpoint, old.best_findings
        self.stalls, self.repeats, self.plans = old.stalls, old.repeats, old.plans
        self.findings, self.cuts, self.looks = old.findings, old.cuts, old.looks
        self.seen, self.kept_calls = [*old.seen], [*old.kept_calls]
        self._fingerprints = {*old.fingerprints}


def _symptoms(findings: Iterable[Finding]) -> set[tuple[str, str]]:
    return {(finding.key, finding.message) for finding in findings}
