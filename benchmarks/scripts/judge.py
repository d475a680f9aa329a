"""Whether a script does what was asked, told by running it in the sandbox."""

import re

from benchmarks.scripts.cases import Case
from stepstack.app.project import Project
from stepstack.core.cancel import CancelToken

_SECONDS = 60

Effects = dict[str | None, bytes]


class Judge:
    def __init__(self, project: Project, case: Case) -> None:
        self._project = project
        self._case = case
        self._verdicts: dict[str, bool] = {"": False}
        self._reference = self._run(case.reference, case.language) or {}
        if not self.passes(case.reference, case.language) or self.passes("true", "bash"):
            raise SystemExit(f"{case.id} must pass with its reference and fail with no script.")

    def passes(self, script: str, language: str) -> bool:
        if script not in self._verdicts:
            effects = (
                self._reference if script == self._case.reference else self._run(script, language)
            )
            self._verdicts[script] = effects is not None and self._are_expected(effects)
        return self._verdicts[script]

    def _are_expected(self, effects: Effects) -> bool:
        for expected in self._case.expectations:
            if expected.path not in effects:
                return False
            data = effects[expected.path]
            text = data.decode("utf-8-sig", "replace").replace("\r\n", "\n")
            if (
                (expected.same and data != self._reference[expected.path])
                or not all(re.search(pattern, text, re.MULTILINE) for pattern in expected.has)
                or any(re.search(pattern, text, re.MULTILINE) for pattern in expected.lacks)
            ):
                return False
        return True

    def _run(self, script: str, language: str) -> Effects | None:
        """As a user would run it: a failed `pip install` at the top does not stop it."""
        tree = self._project.workspace.snapshot().with_changes({"judged": script.encode()})
        with self._project.sandbox.checkout(tree, CancelToken()) as copy:
            result = copy.run(
                [language, "judged"],
                timeout=_SECONDS,
                cancel=CancelToken(),
                env={"PIP_RETRIES": "0"},
            )
            if result.status != 0 or result.timed_out:
                return None
            paths = [each.path for each in self._case.expectations if each.path]
            made = {p: (copy.path / p).read_bytes() for p in paths if (copy.path / p).is_file()}
        return {None: result.output.encode(), **made}
