"""How much a model can make use of, however big its window is."""

import re
from dataclasses import dataclass

from stepstack.core.settings import LOCAL_MODEL, Settings

SMALL_MODEL_BILLIONS = 9


@dataclass(frozen=True)
class Appetite:
    code: int
    """Tokens of the project's files."""
    findings: int
    reply: int
    """Tokens."""


SMALL = Appetite(code=1500, findings=2, reply=1200)
LARGE = Appetite(code=24_000, findings=8, reply=8192)


def appetite_of(settings: Settings, model_name: str) -> Appetite:
    if settings.model_size != "auto":
        return SMALL if settings.model_size == "small" else LARGE
    return SMALL if settings.model == LOCAL_MODEL or _named_small(model_name) else LARGE


def _named_small(model_name: str) -> bool:
    """Goes by a size in the name, as in `qwen2.5-coder:7b` or `SmolLM2-135M`."""
    sizes = re.findall(r"(?<![a-z0-9.])(\d+(?:\.\d+)?)([bm])(?![a-z])", model_name.lower())
    billions = [float(size) / (1 if unit == "b" else 1000) for size, unit in sizes]
    return 0.05 < max(billions, default=0) <= SMALL_MODEL_BILLIONS
