"""The machine. Each turn makes one move on the top step and stores it, so a kill loses no work.

ask -> apply -> check -> done
 ^       |        ^ |
 |       v        | |
 |      plan -----' |      a plan pushes its steps as it reaches them
 '------------------'      the ladder: repair, ask afresh, split, give up
"""

from stepstack.core.errors import InvalidReply
from stepstack.core.events import Notice
from stepstack.core.findings import Finding
from stepstack.core.phrases import headline, listed
from stepstack.core.stops import RunPaused, RunStopped
from stepstack.core.tokens import clip
from stepstack.engine import attempt, ladder, notes
from stepstack.engine.delivery import concern_of, deliver
from stepstack.engine.judging import delivers_by_step, judge, judge_step, settle, survey_goals
from stepstack.engine.run import Run
from stepstack.engine.stack import Stack
from stepstack.engine.suspects import point_at_suspects
from stepstack.journal.records import StepRecord
from stepstack.plan.interpreter import Call
from stepstack.strategies.text.prompt import lists_requirements
from stepstack.tools import builtin

NO_CHANGE = (
    "Your reply changed nothing: the code is already like that. If the step is done, say so "
    'with a plan block that holds answer("done").'
)
STILL_FAILS = "Your reply changed nothing, so the checks still fail. Write something different."
ONLY_REVERTED = (
    "The last reply only took the change back, so the task is not done. If it needs a test to "
    "change too, change that test. Before that reply:"
)


class Loop:
    def __init__(self, run: Run, stack: Stack) -> None:
        self.run = run
        self.stack = stack

    def drive(self) -> None:
        moves = {"ask": self.ask, "apply": self.apply, "plan": self.follow, "check": self.check}
        while self.stack.steps:
            self.run.cancel.check()
            step = self.stack.steps[-1]
            moves[step.phase](step)

    def ask(self, step: StepRecord) -> None:
        if not self.run.orders.repair and (step.ladder.findings or step.ladder.feedback):
            raise RunStopped("checks", _why_stuck(step))
        if ladder.exhausted(step.ladder):
            self.give_up(step)
            return
        if step.needs_survey:
            survey_goals(self.run, step)
        point_at_suspects(self.run, step)
        attempt.ask(self.run, step)

    def apply(self, step: StepRecord) -> None:
        run = self.run
        try:
            reply, applied, plan = attempt.read_reply(run, step)
        except InvalidReply as refusal:
            self.refuse(step, str(refusal))
            return
        edits = applied.contents if applied else {}
        remarks = applied.notes if applied else ()
        pasted, told = step.shown is None, step.ladder.feedback.startswith(NO_CHANGE)
        may_be_done = pasted or step.kind == "review" or (told and step.kind == "planned")
        if not (edits or plan or may_be_done):
            advice = STILL_FAILS if step.ladder.findings else NO_CHANGE
            self.refuse(step, " ".join([advice, *remarks]))
            return
        with run.saving(step):
            if step.ladder.rung in ("afresh", "split"):
                run.work.roll_back(step.ladder.floor)
            run.work.add(edits)
            step.note, step.edited = attempt.note_of(run, reply), bool(edits)
            step.remarks = list(remarks) if edits or pasted else []
            step.phase, step.answered, step.deferred = "check", False, False
            if plan:
                self.stack.begin_plan(plan)

    def follow(self, step: StepRecord) -> None:
        """Takes the next call of the step's plan."""
        run, plan = self.run, self.stack.plan_of(step)
        call = plan.call
        run.budget.require_time()
        if plan.error:
            self.refuse(step, f"Your plan failed: {plan.error}")
        elif call is None or step.answered:
            self.end_plan(step, plan.called)
        elif run.record.request.plan_only and call.name not in builtin.LOOKS:
            raise RunPaused("plan", "The plan is ready. Edit it if you like, then run it.")
        elif call.name == "do":
            self.descend(step, call)
        else:
            try:
                effect = builtin.perform(run, step, call)
            except InvalidReply as refusal:
                self.refuse(step, f"{call.text} failed: {refusal}")
                return
            with run.saving(step):
                builtin.record_effect(run, step, call, effect)
                self.stack.answer_call(effect.result)

    def descend(self, step: StepRecord, call: Call) -> None:
        run = self.run
        if step.depth == 0:
            self.between_top_level_steps(step)
        if step.depth >= run.services.settings.max_depth and not step.plan_approved:
            self.refuse(step, "This step cannot be split any further. Reply with the edits.")
            return
        settle(run, step)
        child = self.stack.new_step(call.text, "planned", call.key)
        child.files, child.arguments = list(call.files), call.arguments
        with run.saving():
            self.stack.push(child)
            if call.substeps:
                self.stack.begin_plan(call.substeps, approved=step.plan_approved)

    def between_top_level_steps(self, root: StepRecord) -> None:
        run = self.run
        while delivers_by_step(run) and run.work.tree.changes() and not run.record.deferred:
            # What needs approval waits for the end, so that the question stops no other step.
            if not judge(run, root, full=True).green or concern_of(run) or deliver(run):
                break
        if run.orders.steps == 0:
            raise RunPaused("step", "The step is done. Run the next one, or all that remain.")
        if run.orders.steps is not None:
            run.orders.steps -= 1

    def end_plan(self, step: StepRecord, called: set[str]) -> None:
        acted = bool(called & builtin.ACTS)
        only_looked = not acted and (called & builtin.LOOKS or not step.edited)
        only_looked = only_looked and not step.plan_approved
        with self.run.saving(step):
            self.stack.end_plan(step)
            step.edited = step.edited and "do" not in called
            step.phase = "ask" if only_looked else "check"
            if only_looked:
                step.ladder.floor = self.run.work.mark
                if not ladder.after_look(step.ladder, step.reply):
                    step.good_calls = step.good_calls[:-1]
            elif "do" in called:
                step.ladder.floor = self.run.work.mark

    def check(self, step: StepRecord) -> None:
        run = self.run
        if attempt.only_reverted(run, step):
            why = _why_stuck(step)
            step.ladder.findings = step.ladder.floor_findings
            self.refuse(step, f"{ONLY_REVERTED} {why}")
            return
        if step.kind == "request" and run.work.tree.changes():
            with run.saving():
                run.work.add(attempt.without_request_comment(run, run.work.tree))
        if problems := judge_step(run, step):
            self.handle(step, problems)
        elif self.needs_review(step):
            with run.saving():
                run.record.reviewed = True
                review = self.stack.new_step(run.services.domain.render("review.txt"), "review")
                if not run.small_model:  # A small model has room for the code alone.
                    review.files = [each.path for each in run.work.since(step.mark) if each.after]
                self.stack.push(review)
        else:
            self.finish(step)

    def needs_review(self, step: StepRecord) -> bool:
        record = self.run.record
        big = record.last_step > step.id or lists_requirements(step.text)
        due = step.kind == "request" and record.from_scratch and not record.reviewed
        return due and big and self.run.orders.repair

    def handle(self, step: StepRecord, problems: list[Finding]) -> None:
        run = self.run
        if step.ladder.aims and not ladder.is_progress(step.ladder, problems):
            self.next_aim(step, problems)
            return
        if step.kind == "request" and not step.edited and not step.answered:
            mend = self.stack.new_step(run.services.domain.render("mend.txt"), "mend")
            ladder.raise_floor(mend.ladder, run.work.mark, problems)
            ladder.skip_repair(mend.ladder, run.small_model)
            self.stack.push(mend)
            return
        with run.saving(step):
            step.phase = "ask"
            if not ladder.after_findings(
                step.ladder, problems, run.work.tree.digest, run.work.mark
            ):
                step.good_calls = step.good_calls[:-1]
                ladder.skip_repair(step.ladder, run.small_model)
            step.ladder.feedback = " ".join(step.remarks) if step.ladder.rung == "repair" else ""

    def next_aim(self, step: StepRecord, problems: list[Finding]) -> None:
        with self.run.saving(step):
            self.run.work.roll_back(step.ladder.floor)
            step.phase, step.good_calls = "ask", step.good_calls[:-1]
            ladder.after_miss(step.ladder, problems)

    def refuse(self, step: StepRecord, reason: str) -> None:
        """The step's reply, or its plan, cannot be used. The model is told why."""
        if step.ladder.aims:
            self.next_aim(step, step.ladder.findings)
            return
        if step.phase == "plan" and step.plan_approved:
            raise RunStopped("checks", f"{reason} Mend the plan and run it again.")
        with self.run.saving(step):
            if step.phase == "plan":
                step.ladder.floor = self.run.work.mark
            self.stack.end_plan(step)
            step.phase, step.good_calls = "ask", step.good_calls[:-1]
            ladder.after_refusal(step.ladder, reason, step.reply)
            if reason.startswith(STILL_FAILS) and step.ladder.rung != "split":
                step.ladder.rung = "afresh"
        if self.run.orders.repair:
            self.run.front.emit(Notice(f"Asking again. {headline(reason.split('. ')[0], 140)}"))

    def finish(self, step: StepRecord) -> None:
        run = self.run
        changed = [change.path for change in run.work.since(step.mark)]
        summary = f"Changed {listed(changed)}." if changed else "Changed nothing."
        answer = builtin.as_text(step.result) if step.answered else ""
        with run.saving():
            step.note = " ".join(
                filter(None, [step.note, headline(answer, 240), summary, *step.remarks])
            )
            for remark in step.remarks:
                run.warn(remark)
            self.stack.pop(done=True)
            if step.kind == "request":
                run.record.answer = answer
                return
            notes.note_step(run.record, step)
            if step.kind == "redo":
                run.record.set_aside = ""
            if step.kind in ("planned", "second-try"):
                self.stack.answer_call(step.result if step.answered else step.note)

    def give_up(self, step: StepRecord) -> None:
        """Rolls a step back and lets its parent plan again, if there is one that can."""
        run, reason = self.run, _why_stuck(step)
        if step.kind not in ("planned", "review"):
            raise RunStopped("checks", f'Could not finish "{headline(step.text)}". {reason}')
        with run.saving():
            run.work.roll_back(step.mark)
            run.record.deferred, run.record.settled = step.inherited, run.work.mark
            notes.forget_since(run.record, step)
            step.note = f"Rolled back. {headline(reason, 300)}"
            self.stack.pop(done=False)
            if step.kind == "review":
                run.warn(f"The review of the requirements was not finished. {reason}")
            else:
                self.plan_again(step, f'The step "{step.text}" failed and was undone. {reason}')

    def plan_again(self, failed: StepRecord, why: str) -> None:
        parent = self.stack.steps[-1]
        if parent.plan_approved:
            # The user's other steps stand, so only this one is planned again.
            again = self.stack.new_step(failed.text, "second-try")
            again.files, again.arguments = failed.files, failed.arguments
            again.ladder.feedback = f"{why}\nFind another way to do it."
            self.stack.push(again)
            return
        remaining = clip(self.stack.plan_of(parent).execution.remaining().source, 500)
        with self.run.saving(parent):
            # The next plan may leave it out, and no check would notice.
            self.run.warn(
                f'The step "{headline(failed.text)}" failed and was undone. '
                "See whether the later steps made up for it."
            )
            self.stack.end_plan(parent)
            parent.phase, parent.good_calls = "ask", parent.good_calls[:-1]
            ladder.raise_floor(parent.ladder, self.run.work.mark, parent.ladder.floor_findings)
            parent.ladder.plans += 1 + ladder.seen_before(parent.ladder, parent.reply)
            parent.ladder.feedback = (
                f"{why}\nThe steps before it are kept. This part of your plan is not done:\n"
                f"{remaining}\nDo what remains in another way."
            )


def _why_stuck(step: StepRecord) -> str:
    if step.ladder.findings:
        first, more = step.ladder.findings[0], len(step.ladder.findings) - 1
        reason = f"{first.path}: {first.message}" if first.path else first.message
        return f"The checks fail: {reason}" + (f" (and {more} more)" if more else "")
    if step.ladder.feedback.startswith(NO_CHANGE):
        return "The model's replies changed nothing: the code is already like that."
    return step.ladder.feedback.split("\nThe steps before it")[0]
