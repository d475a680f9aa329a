"""What a step wants to see."""

from collections.abc import Sequence
from dataclasses import dataclass

from stepstack.core.findings import Span


@dataclass(frozen=True)
class Query:
    text: str
    """The step's words."""
    background: str = ""
    """The request that the step serves. It counts for less."""
    files: Sequence[str] = ()
    """Files that the user or the plan named."""
    spans: Sequence[Span] = ()
    """The editor's focus and the frames of findings, likeliest first."""
    recent: Sequence[str] = ()
    """Files that this run has changed, the latest last."""
    numbered: bool = False
    """Lines are shown with their numbers, for a model that cites them and makes no edit."""
    has_agent_files: bool = False
    """CLAUDE.md and skills reach the model in another way, as AGENTS.md always does."""
