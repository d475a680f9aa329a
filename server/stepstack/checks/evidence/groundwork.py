"""Holds the work on a change's evidence that goes on beside its checks."""

from concurrent.futures import ThreadPoolExecutor

from stepstack.checks.discovery.runners import Runner
from stepstack.checks.evidence.changed_code import ChangedCode, ParsedFiles, changed_code
from stepstack.checks.evidence.proof_runs import ProofRuns
from stepstack.checks.result_cache import ResultCache
from stepstack.core.cancel import CancelToken
from stepstack.workspace.snapshot import Snapshot


class Groundwork:
    """It may last from the quick checks of a tree to the full checks that follow them."""

    def __init__(
        self, tree: Snapshot, cache: ResultCache, parsed: ParsedFiles, cancel: CancelToken
    ) -> None:
        self._key, self._cache = (tree.digest, tree.base.digest, cancel), cache
        self._runs: dict[Runner, ProofRuns] = {}
        self._reader = ThreadPoolExecutor(1)
        self._code = self._reader.submit(changed_code, tree, parsed)

    @property
    def code(self) -> ChangedCode:
        return self._code.result()

    def is_for(self, tree: Snapshot, cancel: CancelToken) -> bool:
        return self._key == (tree.digest, tree.base.digest, cancel)

    def runs(self, runner: Runner) -> ProofRuns:
        if runner not in self._runs:
            self._runs[runner] = ProofRuns(runner, self._cache)
        return self._runs[runner]

    def close(self) -> None:
        self._reader.shutdown()
        for runs in self._runs.values():
            runs.close()
