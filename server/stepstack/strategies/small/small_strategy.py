"""The text strategy for a small model, with every workaround that such a model needs."""

import re
from collections.abc import Sequence
from dataclasses import replace

from stepstack.core.changes import Contents
from stepstack.core.errors import InvalidReply
from stepstack.core.events import Activity
from stepstack.edits.apply.apply_reply import Applied, Scope
from stepstack.edits.parse.reply import Reply
from stepstack.journal.entries import (
    Accepted,
    Compacted,
    LogEntry,
    Pasted,
    Rejected,
    Replied,
    Traced,
)
from stepstack.journal.step_log import StepLog
from stepstack.plan.language import Plan
from stepstack.strategies.small.focused_fix.choice import (
    choose_fixes,
    is_in_doubt,
    only_fixes_tests,
    placed_fixes,
)
from stepstack.strategies.small.focused_fix.prompts import focused_request
from stepstack.strategies.small.focused_fix.read_reply import found_edit, read_focused_reply
from stepstack.strategies.small.questions import is_question
from stepstack.strategies.small.runaway import is_runaway
from stepstack.strategies.small.small_attempts import SmallModelAttempts
from stepstack.strategies.small.stub_failing_function import stub_failing_function
from stepstack.strategies.strategy_protocol import Actions, Prompt, StepContext
from stepstack.strategies.text.prompt import PromptContent
from stepstack.strategies.text.stubs import worth_showing
from stepstack.strategies.text.text_strategy import CUT_OFF, TextStrategy
from stepstack.syntax.requirement_lists import lists_requirements
from stepstack.workspace.snapshot import Snapshot

REMARKS = {
    "found": "No model wrote the change to {place}. It is the smallest edit that a search found "
    "to make the tests pass. See whether it is what you meant.",
    "placed": "The change to {place} is one statement from a reply that failed as a whole. It "
    "stands where the tests pass with it. See whether it is what you meant.",
}


class SmallModelStrategy(TextStrategy):
    def attempts(self, log: StepLog) -> SmallModelAttempts:
        return log.view(SmallModelAttempts)

    def files_to_review(self, changed: Sequence[str]) -> Sequence[str]:
        """Name no file, since there is room only for the most relevant code."""
        return ()

    def prepare(self, context: StepContext) -> Sequence[LogEntry]:
        """Choose the focused fixes to try, if the step only has to turn failing tests green."""
        attempts, tree = self.attempts(context.log), context.work.tree
        # Fixes that were chosen for another tree point at the wrong lines.
        stale = attempts.focused_fix and attempts.trace.digest != tree.digest
        dropped = [replace(attempts.trace, fixes=())] if stale else []
        if not self._may_focus(context):
            return [*dropped, *super().prepare(context)]
        locator = self.fault_locator(context)
        if locator is None:
            return dropped
        suspects = worth_showing(tree, locator.suspects())
        fixes = choose_fixes(tree, locator, attempts.best_findings, context.step.text)
        if fixes and is_in_doubt(tree, attempts.partial_fix, suspects):
            asked = [fix for fix in fixes if not fix.lines][:1]
            found = [fix for fix in fixes if fix.lines]
            return [Traced(tree.digest, suspects, (*found, *asked), on_trial=True)]
        return [Traced(tree.digest, suspects, tuple(fixes))]

    def reuse_failed_replies(self, context: StepContext) -> Sequence[LogEntry]:
        """Try each new statement of a failed focused fix alone, wherever it could go."""
        attempts, tree = self.attempts(context.log), context.work.tree
        replies = [each for each in attempts.failed_replies if each.digest == tree.digest]
        if not (replies and attempts.trace.digest == tree.digest and self._may_focus(context)):
            return ()
        context.emit(Activity("Trying the reply's statements one by one"))
        tests = [each.test for each in attempts.best_findings]
        locator = self.resources.checker.fault_locator(tree, tests, context.cancel)
        placed = [f for each in replies for f in placed_fixes(tree, locator, each.span, each.text)]
        return [replace(attempts.trace, fixes=(*placed, *attempts.trace.fixes))]

    def actions_without_model(self, context: StepContext) -> Actions | None:
        attempts, tree = self.attempts(context.log), context.work.tree
        fix = attempts.focused_fix
        if not (fix and fix.lines and attempts.trace.digest == tree.digest):
            return None
        remark = REMARKS[fix.prompt_style].format(place=f"{fix.span.path}:{fix.span.first}")
        return _edit(attempts, found_edit(tree, fix), [remark])

    def request(self, context: StepContext) -> Prompt:
        attempts = self.attempts(context.log)
        if fix := attempts.focused_fix:
            context.emit(Activity(f"Asking the model about {fix.span.path}:{fix.span.first}"))
            return Prompt(focused_request(self.resources, context, attempts, fix), (fix.span.path,))
        return super().request(context)

    def actions(
        self, context: StepContext, reply: Replied | Pasted
    ) -> Actions | Rejected | Compacted:
        assert isinstance(reply, Replied)
        attempts, tree, text = self.attempts(context.log), context.work.tree, reply.message.text
        if attempts.focused_fix is None:
            return CUT_OFF if is_runaway(text) else self._ordinary_actions(context, reply)
        if attempts.trace.digest != tree.digest:
            raise InvalidReply("The files have changed since the model was asked.")
        if reply.truncated:  # Only the blocks that it closed are whole.
            text = "".join(text.rpartition("\n```\n")[:2])
        applied = read_focused_reply(tree, attempts.focused_fix, text)
        if not applied.contents:
            return self.unchanged(context, applied)
        return _edit(attempts, applied.contents, applied.notes)

    def words(self, context: StepContext, reply: Replied | Pasted) -> str:
        """Leave out a plan, which shows as steps, and a focused fix's prose, which we began."""
        is_plan = self.wants_plan(context) and not self.is_answer(context, reply)
        is_focused = self.attempts(context.log).focused_fix
        return "" if is_plan or is_focused else super().words(context, reply)

    def content(self, context: StepContext) -> PromptContent:
        content = replace(super().content(context), small=True, stop=is_runaway)
        restarts = self.attempts(context.log).approach == "restart" and content.findings
        stubbed = stub_failing_function(content.tree, content.findings[0]) if restarts else None
        if stubbed is None:
            return content
        shown = replace(content, tree=stubbed.tree, rewrite=stubbed.name)
        return replace(shown, findings=[stubbed.finding], undone_findings=())

    def is_question(self, context: StepContext) -> bool:
        """Decide it for a chat's message too, since the prompt for edits allows only code."""
        step, request = context.step, context.run.request
        free = request.mode == "chat" and step.kind == "request" and not request.plan_only
        asks = free and not self.attempts(context.log).findings and is_question(step.text)
        return asks or super().is_question(context)

    def plans_first(self, context: StepContext) -> bool:
        return super().plans_first(context) or lists_requirements(context.step.text)

    def apply(self, context: StepContext, reply: Reply, plan: Plan | None, scope: Scope) -> Applied:
        applied = super().apply(context, reply, plan, scope)
        _reject_stray_methods(context.work.tree.base, applied.contents)
        return applied

    def note(self, reply: Reply) -> str:
        """Drop its prose about code, which says nothing that the list of changes does not."""
        return super().note(reply) if self.resources.domain.plan_first else ""

    def _ordinary_actions(
        self, context: StepContext, reply: Replied
    ) -> Actions | Rejected | Compacted:
        outcome = super().actions(context, reply)
        if not isinstance(outcome, Actions):
            return outcome
        remarks = (*self.attempts(context.log).kept_remarks, *outcome.entry.remarks)
        return replace(outcome, entry=replace(outcome.entry, remarks=remarks))

    def _may_focus(self, context: StepContext) -> bool:
        """Whether a focused prompt will do. It has no room for earlier requests or for a note."""
        attempts, run = self.attempts(context.log), context.run
        only_tests = all(each.test and each.old for each in attempts.best_findings)
        alone = not (run.earlier_requests or run.request.plan_only or attempts.feedback)
        return only_tests and alone and only_fixes_tests(context.step)


def _edit(attempts: SmallModelAttempts, contents: Contents, remarks: Sequence[str]) -> Actions:
    return Actions(Accepted(edited=True, remarks=(*attempts.kept_remarks, *remarks)), contents)


def _reject_stray_methods(base: Snapshot, contents: Contents) -> None:
    """Reject a new file whose methods have no class line, which nothing can make up for."""
    for path, data in contents.items():
        stray = re.search(rb"^(?:async )?def (\w+)\(self\b", data or b"", re.MULTILINE)
        if stray and path.endswith(".py") and base.read(path) is None:
            raise InvalidReply(
                f"{stray[1].decode()} takes self, but {path} has no class around it. "
                "Write the class line, with the methods indented under it."
            )
