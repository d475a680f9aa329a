"""The small model's strategy for a request that lists the requirements of a new program."""

from collections.abc import Sequence

from stepstack.core.changes import Contents
from stepstack.core.errors import InvalidReply
from stepstack.core.events import Activity
from stepstack.core.phrases import headline
from stepstack.journal.entries import (
    Accepted,
    Compacted,
    FeatureBegun,
    LogEntry,
    Pasted,
    Rejected,
    Replied,
)
from stepstack.journal.step_log import StepLog
from stepstack.plan.language import parse_plan
from stepstack.strategies.resources import Resources
from stepstack.strategies.small.features.feature_attempts import MOST_TESTS, FeatureAttempts, Walk
from stepstack.strategies.small.features.prompts import FeaturePrompts
from stepstack.strategies.small.features.read_reply import (
    require_known_routes,
    with_edit,
    with_test,
)
from stepstack.strategies.small.features.routes import existing_routes, new_routes
from stepstack.strategies.small.features.specification import Specification, is_behaviour
from stepstack.strategies.small.features.starting_files import starting_files
from stepstack.strategies.small.runaway import is_runaway
from stepstack.strategies.small.small_strategy import SmallModelStrategy
from stepstack.strategies.strategy_protocol import (
    Actions,
    Decision,
    GiveUp,
    Prompt,
    Retry,
    StepContext,
)
from stepstack.strategies.text.text_strategy import CUT_OFF
from stepstack.workspace.snapshot import Snapshot

TEST_DROPPED = (
    'The code for "{requirement}" has no test. The model\'s own tests for it never passed, '
    "so try it yourself."
)


class FeatureStrategy(SmallModelStrategy):
    """Steps that are no requirement, such as one that fixes the checks, go the usual way."""

    def __init__(self, resources: Resources, specification: Specification) -> None:
        super().__init__(resources)
        self._specification = specification

    def prepare(self, context: StepContext) -> Sequence[LogEntry]:
        specification, step = self._specification, context.step
        number = specification.number_of(step.text) if is_behaviour(step.text) else 0
        if not number:
            return super().prepare(context)
        if context.log.view(FeatureAttempts).feature:
            return ()
        test = f"{specification.test_path}::{specification.test_name(number)}"
        tree, path = context.work.tree, specification.path
        adds_route = bool(new_routes(step.text, existing_routes(tree, path)))
        return [FeatureBegun(number, test, path not in tree.paths, adds_route)]

    def actions_without_model(self, context: StepContext) -> Actions | None:
        step, walk = context.step, context.log.view(Walk)
        if step.kind == "request" and walk.needs_plan:
            steps = [f"do({each!r})" for each in self._specification.requirements[walk.taken :]]
            return Actions(Accepted(), plan=parse_plan("\n".join(steps)) if steps else None)
        if step.kind == "review" and (tested := self._tested(context.work.tree)):
            return Actions(Accepted(remarks=self._shortfall(tested)))
        if (attempts := context.log.view(FeatureAttempts)).stage == "drop-test":
            try:
                edit = self._program(attempts.tree(context.work), attempts.harmless)
            except InvalidReply:  # The user has changed the program since it was written.
                return Actions(Accepted())
            remark = TEST_DROPPED.format(requirement=headline(step.text))
            return Actions(Accepted(edited=True, remarks=(remark,)), edit)
        return super().actions_without_model(context)

    def request(self, context: StepContext) -> Prompt:
        attempts = context.log.view(FeatureAttempts)
        if not attempts.feature:
            return super().request(context)
        prompts = FeaturePrompts(self.resources, self._specification, context)
        if attempts.wants_a_test:
            context.emit(Activity("Asking the model for a test"))
            return Prompt(prompts.for_test())
        context.emit(Activity("Asking the model for the code"))
        return Prompt(prompts.for_code(), (self._specification.path,))

    def actions(
        self, context: StepContext, reply: Replied | Pasted
    ) -> Actions | Rejected | Compacted:
        attempts, text = context.log.view(FeatureAttempts), reply.message.text
        if not (attempts.feature and isinstance(reply, Replied)):
            return super().actions(context, reply)
        tree = attempts.tree(context.work)
        if attempts.wants_a_test:
            whole_lines = text.rpartition("\n")[0] if reply.truncated else text
            if attempts.stage == "test" and attempts.tests < MOST_TESTS - 1:
                require_known_routes(tree, self._specification, context.step.text, whole_lines)
            test = with_test(tree, self._specification, attempts.feature.number, whole_lines)
            kept = attempts.harmless if attempts.stage == "new-test" else ()
            return Actions(Accepted(edited=True), {**self._program(tree, kept), **test})
        if reply.truncated or is_runaway(text):
            return CUT_OFF
        return Actions(Accepted(edited=True), with_edit(tree, self._specification, text))

    def words(self, context: StepContext, reply: Replied | Pasted) -> str:
        return "" if context.log.view(FeatureAttempts).feature else super().words(context, reply)

    def after_failure(self, log: StepLog) -> Decision:
        attempts, walk = log.view(FeatureAttempts), log.view(Walk)
        if attempts.feature:
            return attempts.decision()
        if not (walk.needs_plan and walk.failed_in_a_row):
            return super().after_failure(log)
        return GiveUp(self.attempts(log).reason) if walk.has_nothing else Retry()

    def kept_calls(self, log: StepLog) -> Sequence[int]:
        attempts = log.view(FeatureAttempts)
        return attempts.kept_calls if attempts.feature else super().kept_calls(log)

    def _program(self, tree: Snapshot, replies: Sequence[str]) -> Contents:
        """Return any starting files that the tree lacks, with the edits of these replies made."""
        contents = dict(starting_files(self.resources.domain, self._specification, tree))
        for reply in replies:
            contents.update(with_edit(tree.with_changes(contents), self._specification, reply))
        return contents

    def _tested(self, tree: Snapshot) -> list[int]:
        """Return the numbers of the requirements that have their test."""
        specification, path = self._specification, self._specification.test_path
        tests = tree.text(path) if path in tree.paths else ""
        numbers = range(1, len(specification.requirements) + 1)
        return [number for number in numbers if f"def {specification.test_name(number)}(" in tests]

    def _shortfall(self, tested: Sequence[int]) -> tuple[str, ...]:
        """Say which requirements have no test, since the tests that pass may look like all."""
        numbered = enumerate(self._specification.requirements, 1)
        left = [str(n) for n, text in numbered if n not in tested and is_behaviour(text)]
        said = f"A test passes for {len(tested)} of the {len(tested) + len(left)} requirements."
        return (f"{said} None does for number {', '.join(left)}.",) if left else ()
