"""Runs a script in the private copy, where whatever it writes stays."""

import os
import re
import shutil
from dataclasses import dataclass

from stepstack.core.cancel import CancelToken
from stepstack.core.findings import Finding
from stepstack.sandbox.copy import Copy
from stepstack.sandbox.sandbox import Sandbox
from stepstack.scripts.entrypoints.project_sources import Sources
from stepstack.scripts.write.candidate import Candidate
from stepstack.scripts.write.diagnosis import missing_requirement
from stepstack.scripts.write.named_values import named_values
from stepstack.scripts.write.report import ScriptOutcome

_BROKEN_PIPE = 141
_OUTPUT_KEPT = 4000


@dataclass(frozen=True)
class TrialResult:
    """The result of running a script once."""

    outcome: ScriptOutcome
    reason: str
    output: str = ""
    needs: str = ""
    findings: tuple[Finding, ...] = ()


@dataclass(frozen=True)
class TrialRunner:
    """Runs the candidates for one request, each for at most `seconds`."""

    sandbox: Sandbox
    sources: Sources
    request: str
    seconds: float
    cancel: CancelToken

    def run(self, candidate: Candidate, *, pipefail: bool = True) -> TrialResult:
        shell = shutil.which("bash")
        if candidate.language == "bash" and shell is None:
            return TrialResult(
                "blocked", "The script needs bash, which is not installed.", needs="bash"
            )
        # Without these flags, a failed command in the middle would pass for success.
        bash = [shell or "", "-e", *(["-o", "pipefail"] if pipefail else [])]
        saved = {candidate.path: candidate.script.encode("utf-8", "replace")}
        with self.sandbox.checkout(self.sources.tree.with_changes(saved), self.cancel) as copy:
            result = copy.run(
                [*(bash if candidate.language == "bash" else ["python"]), f"./{candidate.path}"],
                timeout=self.seconds,
                cancel=self.cancel,
                env={"PYTHONUNBUFFERED": "1", "MPLBACKEND": "Agg", "PIP_RETRIES": "0"},
            )
            absent = self._missing_outputs(copy) if result.status == 0 else ()
        output = result.output[-_OUTPUT_KEPT:]
        if result.timed_out:
            reason = f"Still running after {self.seconds:g} s, when the trial ended: not a success."
            return TrialResult("still-running", reason, output)
        if result.status == _BROKEN_PIPE and pipefail:
            return self.run(candidate, pipefail=False)
        if result.status == 0:
            return TrialResult(
                "ran", "The script ran to the end in the private copy.", output, "", absent
            )
        if needs := missing_requirement(output, candidate.script, self.request, self.sources):
            return TrialResult("blocked", f"The trial lacked {needs}.", output, needs)
        last = output.strip().rpartition("\n")[2][:300]
        reason = f"The script failed with status {result.status}" + (f": {last}" if last else ".")
        return TrialResult("failed", reason, output)

    def _missing_outputs(self, copy: Copy) -> tuple[Finding, ...]:
        """Warn of each file that the request names and that exists neither before nor after."""
        names = [each.text for each in named_values(self.request) if each.kind == "file"]
        wanted = [name for name in names if not re.match(r"[/~]|\w+:|\.\.", name)]
        elsewhere = {path.rpartition("/")[2] for path in self.sources.tree.paths}
        return tuple(
            Finding("", 0, "missing-output", f"The script ran but made no {name}.", "warning")
            for name in wanted
            if name not in elsewhere and not os.path.lexists(copy.path / name)
            if not any(copy.path.glob(f"*/{name}"))
        )
