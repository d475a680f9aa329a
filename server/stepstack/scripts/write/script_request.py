"""What a user asks of the script writer."""

import re
from dataclasses import dataclass

from stepstack.scripts.write.report import Language

_ASKS_FOR_PYTHON = re.compile(
    r"(?i)\b(?:in|using|with) python\b|\bpython (?:script|code|program|api)"
)


@dataclass(frozen=True)
class ScriptRequest:
    text: str
    output: str | None = None
    """The project path that the script is meant for, or just its name if that is elsewhere."""
    samples: int = 1
    try_it: bool = True
    seconds: float | None = None
    """How long a trial may last, if not the default."""
    allow_unconfined: bool = False

    @property
    def language(self) -> Language | None:
        """The language that the user chose, if any."""
        if self.output and self.output.endswith((".py", ".sh")):
            return "python" if self.output.endswith(".py") else "bash"
        return "python" if _ASKS_FOR_PYTHON.search(self.text) else None
