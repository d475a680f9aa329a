"""Finds out where the fault behind some failing pytest tests may be, by running them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property

from stepstack.checks.result_cache import ResultCache
from stepstack.checks.subfolder import Subfolder
from stepstack.checks.tests.edit_search import EditSearch, LineEdit, PassingEdit
from stepstack.checks.tests.fault_ranking import Ranking
from stepstack.checks.tests.line_traces import LineTraces, trace
from stepstack.core.cancel import CancelToken
from stepstack.core.findings import Span
from stepstack.workspace.snapshot import Snapshot


class FaultLocator:
    def __init__(
        self,
        cache: ResultCache,
        subfolder: Subfolder,
        tree: Snapshot,
        tests: Collection[str],
        cancel: CancelToken,
    ) -> None:
        self._cache, self._subfolder, self._tests, self._cancel = cache, subfolder, tests, cancel
        self._tree = subfolder.whole_tree(tree)
        runners = [runner for runner in cache.project(self._tree).runners if runner.uses_pytest]
        owners = (r for r in reversed(runners) if tests and min(tests).startswith(r.folder))
        self._runner = next(owners, None)

    def suspects(self) -> list[Span]:
        """Return the statements most likely to make the tests fail, likeliest first."""
        return self._subfolder.inner_spans(self._ranking.leaders()) if self._ranking else []

    def is_sure(self) -> bool:
        """Return whether the first suspect is much likelier than the second."""
        return bool(self._ranking and self._ranking.has_clear_leader())

    def passing_edits(self) -> list[PassingEdit]:
        """Return small edits with which the tests pass. This may take half a minute."""
        if not (self._search and self._ranking):
            return []
        found, inner = self._search.passing_mutations(self._ranking), self._subfolder.inner_spans
        return [replace(edit, span=span) for edit in found for span in inner([edit.span])]

    def first_passing(self, body: Span, edits: Sequence[LineEdit]) -> LineEdit | None:
        """Return the first of these edits of one function's body with which the tests pass."""
        if not (edits and self._search):
            return None
        outer = replace(body, path=self._subfolder.prefix + body.path)
        return self._search.first_passing(outer, edits)

    @cached_property
    def _search(self) -> EditSearch | None:
        executor = self._cache.executor
        # An edit that nobody chose may do anything, such as delete the wrong path.
        if not (executor.sandbox.confined and self._runner and self._traces):
            return None
        return EditSearch(self._tree, self._runner, self._traces, executor, self._cancel)

    @cached_property
    def _ranking(self) -> Ranking | None:
        return Ranking(self._traces, self._tree) if self._traces else None

    @cached_property
    def _traces(self) -> LineTraces | None:
        tree, runner, cache = self._tree, self._runner, self._cache
        if runner is None:
            return None
        known = cache.of(tree).known(runner) or cache.of(tree.base).known(runner)
        return trace(tree, runner, self._tests, known, cache.executor, self._cancel)
