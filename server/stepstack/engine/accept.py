"""Delivers what the user has accepted: all of the waiting work, or a part of it.

No model is called and no step is left open, so an accept that is stopped, for whatever reason,
can be made again.
"""

from dataclasses import dataclass, replace

from stepstack.core.errors import DeliveryError, SetupError, StaleDelivery
from stepstack.core.events import Checked
from stepstack.core.findings import Verdict
from stepstack.core.phrases import counted, listed
from stepstack.core.runs import StopCode
from stepstack.core.selection import Division, divide
from stepstack.core.stops import RunPaused, RunStopped
from stepstack.engine.checking import refactorings_in, run_checks
from stepstack.engine.delivery import (
    MOST_MERGES,
    approval_question,
    conflict,
    wait_for_pause,
    weakening,
    write_to_user,
)
from stepstack.engine.loop import finish
from stepstack.engine.run import Acceptance, Run
from stepstack.engine.stack import Stack
from stepstack.journal import verification
from stepstack.journal.records import Arriving
from stepstack.workspace.snapshot import Snapshot


def accept_work(run: Run, wanted: Acceptance) -> str:
    """Deliver the accepted work and say how that ended. Raises RunPaused if some still waits."""
    record, division = run.record, divide(run.work.log.net("work"), wanted.only)
    _Accept(run, wanted, division).deliver()
    if record.follow_up and not (division.rest or run.journal.steps(record.id, "running")):
        Stack(run).reopen_request()  # What the user asked for last has not been done.
    said = record.verdict.reason if record.verdict else ""
    if wanted.unverified:
        said = "Delivered at your request, without passing the checks."
    if not division.rest:
        changed = counted(len(run.work.log.net("delivered")), "file")
        return said if wanted.unverified else f"Changed {changed}. {said}".strip()
    said = f"Accepted {division.name}. {said} The rest, in {counted(len(division.rest), 'file')},"
    if wanted.finished:
        raise RunPaused("review", f"{said} waits for review.")
    raise RunStopped("checks", f"{said} is unfinished: resume to go on.")


@dataclass
class _Accept:
    run: Run
    wanted: Acceptance
    division: Division
    was_overtaken: bool = False
    """The user's files have changed during a check that was green."""

    def deliver(self) -> None:
        """Deliver, and try again for as long as it may be the user's typing that is in the way."""
        workspace = self.run.services.workspace
        for attempts_left in reversed(range(MOST_MERGES + 1)):
            fresh = workspace.snapshot()
            try:
                if self._deliver_onto(fresh):
                    return
            except StaleDelivery:
                wait_for_pause(self.run)
            except (SetupError, DeliveryError) as error:
                if not self.division.rest:
                    raise
                code: StopCode = "setup" if isinstance(error, SetupError) else "conflict"
                raise self._ending(code, str(error), waits=True) from None
            except RunStopped as stop:
                wait_for_pause(self.run)
                if not (attempts_left and workspace.snapshot().differing(fresh)):
                    raise self._ending(stop.code, str(stop), waits=self._waits(stop)) from None
        raise self._ending(
            "conflict", "Your files kept changing. Accept again when they are quiet.", waits=True
        )

    def _deliver_onto(self, fresh: Snapshot) -> bool:
        """Check the accepted work on these files and deliver it, or return False to start over."""
        run, rest = self.run, self.division.rest
        tree = self._merged(fresh)
        if self.wanted.finished and not rest and verification.is_verified(run.record, tree.digest):
            self._sum_up(tree)
            write_to_user(run, tree.changes())
            return True
        if self.wanted.finished:
            with run.transaction():
                verification.begin_review(run.record)
        if self.wanted.unverified:
            verdict = self._without_checks()
        else:
            verdict = self._green_verdict(tree)
            latest = run.services.workspace.snapshot()
            if moved := sorted(latest.differing(tree.base)):
                if not self.was_overtaken:
                    self.was_overtaken = True
                    return False
                late = f"Your latest edits to {listed(moved, 3)} came after the checks."
                tree, verdict = self._merged(latest), _lowered(verdict, late)
        arriving = Arriving(verdict, tree.digest, bool(rest)) if verdict else None
        write_to_user(run, tree.changes(), arriving, rest)
        return True

    def _sum_up(self, tree: Snapshot) -> None:
        """Finish the request once more, so that its note is about what is delivered."""
        stack = Stack(self.run)
        with self.run.transaction():
            self.run.work.move_to(tree)
            stack.reopen_request()
            finish(self.run, stack, stack.top)

    def _merged(self, fresh: Snapshot) -> Snapshot:
        merged = self.run.work.merged_with(fresh, self.division.part)
        if merged.conflicts:
            raise conflict(merged.conflicts)
        return merged.tree

    def _without_checks(self) -> Verdict | None:
        record = self.run.record
        if self.division.rest or record.parts or record.rejected or record.verdict_is_of_part:
            return Verdict("inconclusive")
        if record.verdict and record.verdict.green:
            return replace(record.verdict, outcome="inconclusive", evidence=None)
        return record.verdict

    def _green_verdict(self, tree: Snapshot) -> Verdict:
        """Return the verdict, or raise if it is red or the user does not approve of it."""
        run, is_part = self.run, bool(self.division.rest)
        verdict = self._check(tree)
        shown = verification.approvals_shown(run.record)
        unseen = [each for each in verdict.approvals if each not in shown]
        concern = "" if run.record.request.allow_test_changes else weakening(unseen)
        if concern or not verdict.green:
            with run.transaction():
                verification.record_refusal(run.record, verdict, of_part=is_part)
        run.emit(Checked(verdict, tree.changes()))
        if not verdict.green:
            raise RunStopped("checks", self._why_not(verdict))
        if concern:
            question = approval_question(concern)
            if not question.is_consent(run.front.ask(question, run.cancel) or ""):
                raise RunPaused("review", f"{concern} If that is right, accept again.", "approval")
        return verdict

    def _check(self, tree: Snapshot) -> Verdict:
        """Check what is accepted. Only the whole change has to meet the request's goals."""
        run, request = self.run, self.run.record.request
        if not request.checks:
            return run.services.checker.check_syntax(tree, run.cancel)
        review = verification.current_review(run.record)
        completes = bool(review and review.complete and not self.division.rest)
        # The whole had the evidence that is required, though its last part alone may not.
        require = "none" if completes and run.record.parts else request.require
        is_whole = completes and not run.record.parts
        exact = run.record.refactorings if is_whole else refactorings_in(run, tree)
        verdict = run_checks(run, tree, exact, full=True, goals=True, require=require)
        if verdict.green or completes or not (request.goals or request.findings):
            return verdict
        alone = run_checks(run, tree, exact, full=True, goals=False, require=require)
        unmet = f"That does not meet the request's goals: {verdict.reason}"
        return _lowered(alone, unmet) if alone.green else alone

    def _why_not(self, verdict: Verdict) -> str:
        if self.division.rest:
            return (
                f"Nothing was delivered, because the checks fail with only {self.division.name}: "
                f"{verdict.reason} Accept it together with what it needs."
            )
        record = self.run.record
        what = "what is left of the change" if record.rejected or record.parts else "the change"
        return (
            f"Nothing was delivered, because {what} fails the checks on your files as they are "
            f"now: {verdict.reason} Put that right and accept again, or resume to have it fixed."
        )

    def _waits(self, stop: RunStopped) -> bool:
        """Whether the work is to wait for review, as opposed to a resume."""
        return bool(self.division.rest) or (self.wanted.waited and stop.code != "conflict")

    def _ending(self, code: StopCode, reason: str, *, waits: bool) -> RunPaused | RunStopped:
        if waits and self.wanted.finished:
            return RunPaused("review", reason, code)
        return RunStopped(code, reason)


def _lowered(verdict: Verdict, why: str) -> Verdict:
    return replace(verdict, outcome="partial", reason=f"{verdict.reason} {why}")
