"""The result of a request for a script."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from stepstack.core.findings import Finding
from stepstack.core.messages import Usage

Language = Literal["bash", "python"]
ScriptOutcome = Literal["ran", "still-running", "blocked", "failed", "not-run"]


@dataclass(frozen=True)
class ScriptReport:
    script: str
    """Empty if the repository cannot serve the request."""
    language: Language
    outcome: ScriptOutcome
    reason: str
    findings: tuple[Finding, ...] = ()
    needs: str = ""
    """What a blocked script lacked."""
    trial_output: str = ""
    nearest: tuple[str, ...] = ()
    """Without a script, the entry points closest to the request."""
    confined: bool = False
    calls: int = 0
    usage: Usage = field(default_factory=Usage)

    @property
    def usable(self) -> bool:
        """Whether nothing is known to be wrong with the script. It may not have run to its end."""
        wrong = any(finding.severity == "error" for finding in self.findings)
        return bool(self.script) and self.outcome != "failed" and not wrong

    def to_json(self) -> dict[str, Any]:
        return asdict(self)
