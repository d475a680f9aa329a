"""Which setting would put a stopped run right."""

from dataclasses import dataclass
from typing import Literal

FixKind = Literal["key", "endpoint", "model", "budget", "python"]


@dataclass(frozen=True)
class Fix:
    kind: FixKind
    cause: str
    """What went wrong, without the advice, for a front end that has its own way to fix it."""
