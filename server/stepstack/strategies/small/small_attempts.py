"""How a small model's attempts differ: focused fixes come first, and it rarely gets a retry."""

from dataclasses import dataclass, replace

from stepstack.core.findings import Finding
from stepstack.journal import entries
from stepstack.journal.entries import FocusedFix, LogEntry
from stepstack.strategies.strategy_protocol import Decision, Restart
from stepstack.strategies.text.attempts import Attempts


@dataclass
class SmallModelAttempts(Attempts):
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
        self._missed = False
        match entry:
            case entries.Rejected() if self.focused_fix:
                self._miss(self.best_findings if entry.kind == "reverted" else self.findings)
            case entries.ChecksFailed() if self.focused_fix:
                if self._is_progress(entry.findings):
                    self._is_repeat(entry.digest)
                    self._make_progress(entry)
                    self.trace = replace(self.trace, fixes=())
                else:
                    self._miss(entry.findings)
            case entries.ChecksFailed() | entries.Started(fixes_checks=True):
                super().read(entry)
                if isinstance(entry, entries.Started) or self.approach != "first":
                    self._skip_retry()
            case entries.UserSaid():
                super().read(entry)
                self.trace = replace(self.trace, fixes=())
            case _:
                super().read(entry)

    def _miss(self, findings: tuple[Finding, ...]) -> None:
        """Move on to the next focused fix. They are cheap, so they use up no attempt."""
        self.trace = replace(self.trace, fixes=self.trace.fixes[1:])
        self.findings = findings if self.focused_fix else self.best_findings
        self.kept_calls, self._missed = self.kept_calls[:-1], True

    def _skip_retry(self) -> None:
        """Restart instead. Shown its own code and a failing test, it writes the same code again."""
        # One failing test is not a job to split, so that attempt is better spent on a fresh sample.
        splits = self.approach == "split" and len(self.findings) > 1
        if not splits and all(each.test for each in self.findings):
            self.approach, self.rejection = "restart", None
