"""How a small model's attempts differ: focused fixes come first, and it rarely gets a retry."""

from dataclasses import dataclass, field, replace

from stepstack.core.findings import Finding, Span
from stepstack.journal import entries
from stepstack.journal.entries import FocusedFix, LogEntry, Traced
from stepstack.strategies.strategy_protocol import Decision, Restart
from stepstack.strategies.text.attempts import Attempts


@dataclass(frozen=True)
class _Original:
    """Where the step stood before a partial fix, with the fixes that were still to be tried."""

    checkpoint: int
    findings: tuple[Finding, ...]
    trace: Traced
    kept_calls: list[int]
    kept_remarks: tuple[str, ...]


@dataclass(frozen=True)
class FocusedReply:
    digest: str
    """Of the tree that it was written for."""
    span: Span
    text: str


@dataclass
class SmallModelAttempts(Attempts):
    partial_fix: Span | None = None
    """Where the latest attempt made some tests pass, which a wrong edit can do too."""
    kept_remarks: tuple[str, ...] = ()
    """What the user is to hear about the partial fixes that are part of the work."""
    failed_replies: list[FocusedReply] = field(default_factory=list)
    """The replies to focused fixes that did not do the job, and have not been searched yet."""
    _original: _Original | None = None
    _missed: bool = False
    """A focused fix has failed, and has not been rolled back yet."""

    @property
    def focused_fix(self) -> FocusedFix | None:
        return next(iter(self.trace.fixes), None)

    def decision(self) -> Decision:
        if self._missed:
            return Restart(self.reason, self.best_checkpoint, at_once=True)
        return super().decision()

    def read(self, entry: LogEntry) -> None:
        self._missed, fix = False, self.focused_fix
        if fix and not fix.lines and isinstance(entry, entries.Rejected | entries.ChecksFailed):
            self.failed_replies.append(FocusedReply(self.trace.digest, fix.span, self._reply))
        match entry:
            case entries.Rejected() if self.focused_fix:
                self._miss(self.best_findings if entry.kind == "reverted" else self.findings)
            case entries.ChecksFailed() if self.focused_fix:
                if self._is_progress(entry.findings) and not self._is_repeat(entry.digest):
                    self._keep_partial_fix(entry, self.focused_fix)
                else:
                    self._miss(entry.findings)
            case entries.Traced():
                self.trace, self.partial_fix = entry, None
                self._original = self._original if entry.on_trial else None
                self.failed_replies = [e for e in self.failed_replies if e.digest != entry.digest]
            case entries.ChecksFailed() | entries.Started(fixes_checks=True):
                super().read(entry)
                if isinstance(entry, entries.Started) or self.approach != "first":
                    self._skip_retry()
            case entries.UserSaid():
                super().read(entry)
                self.trace = replace(self.trace, fixes=())
            case _:
                super().read(entry)

    def _keep_partial_fix(self, entry: entries.ChecksFailed, fix: FocusedFix) -> None:
        rest = replace(self.trace, fixes=self.trace.fixes[1:])
        kept = self._calls_before(fix), self.kept_remarks
        before = _Original(self.best_checkpoint, self.best_findings, rest, *kept)
        self.kept_remarks = self._remarks
        self._original, self.partial_fix = self._original or before, fix.span
        self._make_progress(entry)
        self.trace = replace(self.trace, fixes=())

    def _calls_before(self, fix: FocusedFix) -> list[int]:
        return [*self.kept_calls] if fix.lines else self.kept_calls[:-1]

    def _miss(self, findings: tuple[Finding, ...]) -> None:
        """Move on to the next focused fix. They are cheap, so they use up no attempt."""
        self.kept_calls, self._missed = self._calls_before(self.trace.fixes[0]), True
        self.trace = replace(self.trace, fixes=self.trace.fixes[1:])
        self.findings = findings if self.focused_fix else self.best_findings
        if self._original and not self.focused_fix:
            original, self._original = self._original, None
            self._keep(original.checkpoint, original.findings)
            self.trace, self.kept_calls = original.trace, [*original.kept_calls]
            self.kept_remarks = original.kept_remarks

    def _skip_retry(self) -> None:
        """Restart instead. Shown its own code and a failing test, it writes the same code again."""
        # One failing test is not a job to split, so that attempt is better spent on a fresh sample.
        splits = self.approach == "split" and len(self.findings) > 1
        if not splits and all(each.test for each in self.findings):
            self.approach, self.rejection = "restart", None
