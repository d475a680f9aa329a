"""What a model can do, and how much of a prompt it can make use of."""

import re
from dataclasses import dataclass, replace

from stepstack.core.settings import LOCAL_MODEL, Settings

SMALL_MODEL_BILLIONS = 9


@dataclass(frozen=True)
class ModelProfile:
    small: bool
    """It needs short prompts and simple formats."""
    code_tokens: int
    """How much of the project's code a text prompt shows."""
    findings_shown: int
    reply_tokens: int
    """The room for a text reply."""
    takes_tools: bool = True
    """False once the endpoint has refused native tools."""
    longest_reply: int | None = None
    """The most tokens that the model can write in one reply, if that is known."""
    priced: bool = False
    """Its prices are known, so a limit on cost can work."""


SMALL = ModelProfile(small=True, code_tokens=1500, findings_shown=2, reply_tokens=1200)
LARGE = ModelProfile(small=False, code_tokens=24_000, findings_shown=8, reply_tokens=8192)


def profile_of(settings: Settings, model_name: str) -> ModelProfile:
    priced = bool(settings.price_input or settings.price_output)
    return replace(_by_size(settings, model_name), priced=priced)


def _by_size(settings: Settings, model_name: str) -> ModelProfile:
    if settings.model_size != "auto":
        return SMALL if settings.model_size == "small" else LARGE
    return SMALL if settings.model == LOCAL_MODEL or _named_small(model_name) else LARGE


def _named_small(model_name: str) -> bool:
    """Goes by a size in the name, as in `qwen2.5-coder:7b` or `SmolLM2-135M`."""
    sizes = re.findall(r"(?<![a-z0-9.])(\d+(?:\.\d+)?)([bm])(?![a-z])", model_name.lower())
    billions = [float(size) / (1 if unit == "b" else 1000) for size, unit in sizes]
    return 0.05 < max(billions, default=0) <= SMALL_MODEL_BILLIONS
