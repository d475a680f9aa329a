"""What a model can do, and how much of a prompt it can make use of."""

import re
from dataclasses import dataclass, replace

from stepstack.core.settings import LOCAL_MODEL, Settings

SMALL_MODEL_BILLIONS = 9
_SIZE = re.compile(r"(?<![a-z0-9.])e?(\d+(?:\.\d+)?)([bm])(?![a-z])")
_SMALL_FAMILIES = re.compile(
    r"smollm|tinyllama|gemma-?3n|phi-?[34](\.5)?-mini|granite.*(micro|tiny)"
)
_SMALL_BY_DEFAULT = re.compile(
    r"(llama(2|3|3\.[12])|codellama|mistral|phi(3|3\.5)?|(code)?gemma|gemma[23]|starcoder2?"
    r"|qwen(2|2\.5|2\.5-coder|3)?|codeqwen|yi-coder|granite(3\.\d|4|-code))(:(latest|instruct))?"
    r"|deepseek-(r1|coder):latest"
)
"""Ollama's names that stand for a small model unless a tag gives another size."""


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


def profile_of(settings: Settings, model_name: str, parameters: int | None = None) -> ModelProfile:
    """Return the profile that follows from the settings, the name and any size that is known."""
    if settings.model_size == "auto":
        small = settings.model == LOCAL_MODEL or _is_small(model_name.lower(), parameters)
    else:
        small = settings.model_size == "small"
    priced = bool(settings.price_input or settings.price_output)
    return replace(SMALL if small else LARGE, priced=priced)


def _is_small(name: str, parameters: int | None) -> bool:
    """Check the size in the name, else the size that the server tells, else the model's family."""
    billions = [float(size) / (1 if unit == "b" else 1000) for size, unit in _SIZE.findall(name)]
    # A smaller figure is something else, such as the window in `qwen-turbo-1m`.
    if (named := max(billions, default=0)) > 0.05:
        return named <= SMALL_MODEL_BILLIONS
    if parameters:
        return round(parameters / 1e9) <= SMALL_MODEL_BILLIONS
    return bool(_SMALL_FAMILIES.search(name) or _SMALL_BY_DEFAULT.fullmatch(name))
