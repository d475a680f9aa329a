"""The text strategy: each attempt is one fresh prompt, and the reply holds edits or a plan."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from stepstack.core.errors import InvalidReply
from stepstack.core.events import Activity
from stepstack.core.evidence import Evidence
from stepstack.core.tokens import clip
from stepstack.edits.apply.apply_reply import Applied, Scope, apply_reply
from stepstack.edits.parse.reply import Reply, names_its_file, parse_reply
from stepstack.edits.request_comment import without_request_comment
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
from stepstack.plan.language import Plan, parse_plan
from stepstack.strategies.book import revises_book
from stepstack.strategies.resources import Resources
from stepstack.strategies.strategy_protocol import Actions, Decision, Prompt, StepContext
from stepstack.strategies.text.attempts import Attempts
from stepstack.strategies.text.copied_examples import without_copied_examples
from stepstack.strategies.text.prompt import PromptContent, build_prompt
from stepstack.strategies.text.stubs import worth_showing
from stepstack.workspace.snapshot import Snapshot

if TYPE_CHECKING:
    from stepstack.checks.tests.fault_locator import FaultLocator

SMALL_PROJECT_FILES = 10
CUT_OFF = Rejected(
    "cut-off", "Your reply was too long and was cut off, so none of it was used. Write less."
)
NO_CHANGE = (
    "Your reply changed nothing: the code is already like that. If the step is done, say so "
    'with a plan block that holds answer("done").'
)
STILL_FAILS = "Your reply changed nothing, so the checks still fail. Write something different."
ONLY_REVERTED = (
    "The last reply only took the change back, so the task is not done. If it needs a test to "
    "change too, change that test. Before that reply:"
)
_LIST_ITEM = re.compile(r"^\s*\d+[.)]\s", re.MULTILINE)


class TextStrategy:
    def __init__(self, resources: Resources) -> None:
        self.resources = resources

    def attempts(self, log: StepLog) -> Attempts:
        return log.view(Attempts)

    def advice(self, context: StepContext, evidence: Evidence) -> Rejected | None:
        """Return nothing, since a further text prompt would cost as much as the first."""
        return None

    def after_failure(self, log: StepLog) -> Decision:
        return self.attempts(log).decision()

    def kept_calls(self, log: StepLog) -> Sequence[int]:
        return self.attempts(log).kept_calls

    def files_to_review(self, changed: Sequence[str]) -> Sequence[str]:
        return changed

    def prepare(self, context: StepContext) -> Sequence[LogEntry]:
        """Find the statements that the failing tests run, unless the prompt shows every file."""
        tree = context.work.tree
        if len(tree.paths) <= SMALL_PROJECT_FILES:
            return ()
        locator = self.fault_locator(context)
        return [Traced(tree.digest, worth_showing(tree, locator.suspects()))] if locator else ()

    def reuse_failed_replies(self, context: StepContext) -> Sequence[LogEntry]:
        return ()

    def actions_without_model(self, context: StepContext) -> Actions | None:
        return None

    def request(self, context: StepContext) -> Prompt:
        context.emit(Activity("Finding the code"))
        attempts = self.attempts(context.log)
        prompt = build_prompt(self.resources, context, attempts, self.content(context))
        context.emit(Activity("Asking the model"))
        return prompt

    def actions(
        self, context: StepContext, reply: Replied | Pasted
    ) -> Actions | Rejected | Compacted:
        assert isinstance(reply, Replied)
        if reply.truncated:
            return CUT_OFF
        if self.is_answer(context, reply):
            return Actions(Accepted(answer=reply.message.text.strip()))
        run, kind = context.run, context.step.kind
        asked = " ".join(run.all_requests)
        text = without_copied_examples(reply.message.text, asked, context.work.tree.paths)
        parsed = parse_reply(text)
        plan = self._plan_in(context, parsed)
        if plan is None and self.is_question(context):
            raise InvalidReply("Your reply was empty. Answer the question.")
        if run.request.plan_only:
            # A model that edits when it is asked for a plan sees the request as one step.
            plan = plan or parse_plan(f"do({context.step.text!r})")
            return self.accept(parsed, Applied({}), plan)
        if self.is_question(context):
            return self.accept(parsed, Applied({}), plan)
        scope = Scope(reply.shown, reply.whole, instruction=context.step.text)
        applied = self.apply(context, parsed, plan, scope)
        rejection = self.attempts(context.log).rejection
        insists = kind == "planned" and rejection is not None and rejection.kind == "no-change"
        if applied.contents or plan or kind == "review" or insists:
            return self.accept(parsed, applied if applied.contents else Applied({}), plan)
        return self.unchanged(context, applied)

    def words(self, context: StepContext, reply: Replied | Pasted) -> str:
        if self.is_answer(context, reply):
            return reply.message.text.strip()
        with suppress(InvalidReply):
            return parse_reply(reply.message.text).prose.strip()
        return ""

    def is_question(self, context: StepContext) -> bool:
        """Whether the model is asked for an answer alone, and not for edits."""
        return context.run.request.mode == "ask"

    def is_answer(self, context: StepContext, reply: Replied | Pasted) -> bool:
        """Whether the reply simply answers the user, in a run where that is enough."""
        request, text = context.run.request, reply.message.text
        if request.mode == "run" or request.plan_only or context.step.kind != "request":
            return False
        try:
            parsed = parse_reply(text)
        except InvalidReply:
            return self.is_question(context)
        if parsed.plan is not None or not text.strip():
            return False
        if self.is_question(context):
            return True
        edits = any(map(names_its_file, parsed.edits)) or self.attempts(context.log).findings
        return not (edits or self.wants_plan(context))

    def objection(self, context: StepContext) -> Rejected | None:
        """Reject an attempt that got rid of its findings by undoing all that was asked for."""
        attempts, progress = self.attempts(context.log), context.progress
        if progress.edited and attempts.findings and not progress.answered and is_undone(context):
            return Rejected("reverted", f"{ONLY_REVERTED} {attempts.reason}")
        return None

    def fault_locator(self, context: StepContext) -> "FaultLocator | None":
        """Return what traces the failing tests. That costs a test run, so a tree gets it once."""
        attempts, tree = self.attempts(context.log), context.work.tree
        tests = [each.test for each in attempts.best_findings if each.test and each.old]
        if attempts.approach != "first" or not tests or attempts.trace.digest == tree.digest:
            return None
        context.emit(Activity("Tracing the failing tests"))
        return self.resources.checker.fault_locator(tree, tests, context.cancel)

    def content(self, context: StepContext) -> PromptContent:
        """Choose what the prompt shows. A restart does not see the code that failed."""
        attempts = self.attempts(context.log)
        findings = attempts.best_findings if attempts.restarts else attempts.findings
        undone = attempts.findings if attempts.findings != findings else ()
        wants_plan, is_question = self.wants_plan(context), self.is_question(context)
        return PromptContent(self.tree(context), findings, undone, wants_plan, is_question)

    def tree(self, context: StepContext) -> Snapshot:
        """Return the tree that the next reply is written for."""
        attempts, work = self.attempts(context.log), context.work
        return work.tree_at(attempts.best_checkpoint) if attempts.restarts else work.tree

    def wants_plan(self, context: StepContext) -> bool:
        """Whether to ask for a plan outright, instead of leaving the choice to the model."""
        step, request = context.step, context.run.request
        if step.depth >= self.resources.settings.max_depth or self.is_question(context):
            return False
        if self.attempts(context.log).approach == "split" or request.plan_only:
            return True
        untouched = context.work.checkpoint <= context.progress.start_checkpoint
        return step.kind == "request" and untouched and self.plans_first(context)

    def plans_first(self, context: StepContext) -> bool:
        """Whether the request starts with a plan."""
        domain, run = self.resources.domain, context.run
        if domain.is_book and revises_book(run.request.text, context.work.tree.paths):
            return False
        return domain.plan_first and not run.earlier_requests

    def apply(self, context: StepContext, reply: Reply, plan: Plan | None, scope: Scope) -> Applied:
        if reply.has_edits:
            tree = self.tree(context)

            def accepts(path: str, text: str) -> bool:
                return self.resources.checker.compiler_accepts(tree, context.cancel, path, text)

            return apply_reply(reply, tree, replace(scope, compiler_accepts=accepts))
        if plan is None and context.step.kind != "review":
            raise InvalidReply(
                "The reply holds no edit. Write a file's path, then a fenced code block."
            )
        return Applied({})

    def accept(self, reply: Reply, applied: Applied, plan: Plan | None) -> Actions:
        entry = Accepted(bool(applied.contents), self.note(reply), applied.notes)
        return Actions(entry, applied.contents, plan)

    def unchanged(self, context: StepContext, applied: Applied) -> Rejected:
        if self.attempts(context.log).findings:
            return Rejected("still-failing", " ".join([STILL_FAILS, *applied.notes]))
        return Rejected("no-change", " ".join([NO_CHANGE, *applied.notes]))

    def note(self, reply: Reply) -> str:
        """Return what later steps are told of the reply's prose."""
        prose = clip(" ".join(reply.prose.split()), self.resources.domain.note_tokens)
        return " ".join(prose.split())

    def _plan_in(self, context: StepContext, reply: Reply) -> Plan | None:
        """Return the reply's plan. A numbered list is one only if a plan was asked for."""
        source = reply.plan
        asked_for = self.wants_plan(context) or context.step.kind == "review"
        if source is None and asked_for and not reply.has_edits and _LIST_ITEM.search(reply.prose):
            source = reply.prose
        return None if source is None else parse_plan(source)


def is_undone(context: StepContext) -> bool:
    """Whether nothing is left of the step's change, or of the change that it was to fix."""
    run, work, start = context.run, context.work, context.progress.start_checkpoint
    changes = work.tree.changes() if context.step.kind == "mend" else work.since(start)
    removal = without_request_comment(work.tree.base, run.request.focus, run.all_requests)
    return all(c.path in removal and c.after == removal[c.path] for c in changes)
