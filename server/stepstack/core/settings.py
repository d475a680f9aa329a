"""Settings, once merged and validated. `stepstack.app.settings` loads them."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

DEFAULT_CONTEXT_TOKENS = 32_768
LOCAL_MODEL = "local"


@dataclass(frozen=True)
class Folders:
    """The per-user folders. Nothing of ours is kept inside a project."""

    config: Path
    state: Path
    cache: Path


@dataclass(frozen=True)
class Settings:
    folders: Folders

    base_url: str | None = None
    model: str | None = None
    api_key: str | None = field(default=None, repr=False)
    """Already chosen for `base_url`: the model client reads no key from the environment."""
    local_model: str = "HuggingFaceTB/SmolLM3-3B"
    """What `model = "local"` loads: a GGUF file or a Hugging Face repository."""
    context_tokens: int | None = None
    model_size: Literal["auto", "small", "large"] = "auto"
    """Small models get shorter prompts and simpler formats. `auto` goes by the model's name."""
    protocol: Literal["auto", "tools", "text"] = "auto"
    """Whether a model acts through native tool calls or by writing edits as text."""
    request_timeout: float = 300
    """Seconds that an endpoint may stay silent."""
    price_input: float = 0
    price_output: float = 0
    """Prices are for a million tokens."""

    python: str | None = None
    test_command: str | None = None
    test_timeout: float = 600
    tests: Literal["all", "affected"] = "all"
    check_commands: tuple[str, ...] = ()
    """More commands that must succeed; a custom domain adds its own."""
    deliver: Literal["end", "step"] = "end"
    domain: str = "code"

    sandbox: bool = True
    sandbox_network: bool = False

    max_calls: int | None = None
    max_tokens: int | None = None
    max_cost: float | None = None
    max_seconds: float | None = None
    max_depth: int = 4
