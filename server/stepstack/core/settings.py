"""Settings, once merged and validated. `stepstack.app.settings` loads them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from annotated_types import Ge, Gt, Interval

DEFAULT_CONTEXT_TOKENS = 32_768
LOCAL_MODEL = "local"

Api = Literal["auto", "chat", "responses", "anthropic", "gemini"]
PositiveInt = Annotated[int, Gt(0)]
PositiveFloat = Annotated[float, Gt(0)]
Price = Annotated[float, Ge(0)]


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
    api_key_env: str | None = None
    """The environment variable that holds the key, for users who keep it out of files."""
    api: Api = "auto"
    """`auto` is a provider's own API at its own address, and chat completions anywhere else."""
    local_model: str = "HuggingFaceTB/SmolLM3-3B"
    """What `model = "local"` loads: a GGUF file or a Hugging Face repository."""
    context_tokens: Annotated[int, Ge(2048)] | None = None
    model_size: Literal["auto", "small", "large"] = "auto"
    """Small models get shorter prompts and simpler formats. `auto` goes by the model's size."""
    protocol: Literal["auto", "tools", "text"] = "auto"
    """Whether a model acts through native tool calls or by writing edits as text."""
    reasoning_effort: Literal[
        "auto", "none", "minimal", "low", "medium", "high", "xhigh", "max"
    ] = "auto"
    temperature: Annotated[float, Interval(ge=0, le=2)] | None = None
    request_timeout: PositiveFloat = 300
    """Seconds that an endpoint may stay silent."""
    price_input: Price = 0
    price_output: Price = 0
    price_cached: Price | None = None
    """Prices are for a million tokens."""

    python: str | None = None
    test_command: str | None = None
    test_timeout: PositiveFloat = 600
    tests: Literal["all", "affected"] = "all"
    check_commands: tuple[str, ...] = ()
    """More commands that must succeed; a custom domain adds its own."""
    evidence: bool = True
    """Whether to measure what the tests prove about a change. `require` turns it on."""
    require: Literal["none", "exercised", "proved"] = "none"
    deliver: Literal["end", "step"] = "end"
    domain: str = "code"

    sandbox: bool = True
    sandbox_network: bool = False
    sandbox_hide: tuple[str, ...] = ()
    """More files and folders that no confined command may read."""
    pass_env: tuple[str, ...] = ()
    """Names or patterns of variables that the checks get, although they look like secrets."""

    mcp_servers: Mapping[str, object] = field(default_factory=dict, repr=False)
    """Each server's table by its name, as in `.mcp.json`."""
    mcp_allow: tuple[str, ...] = ()
    """Names or patterns of the MCP tools whose calls need no approval."""
    mcp_start_timeout: PositiveFloat = 30
    mcp_timeout: PositiveFloat = 300

    max_calls: PositiveInt | None = None
    max_tokens: PositiveInt | None = None
    max_cost: PositiveFloat | None = None
    max_seconds: PositiveFloat | None = None
    max_depth: PositiveInt = 4

    places: Mapping[str, str] = field(
        default_factory=dict, repr=False, hash=False, metadata={"setting": False}
    )
    """Where the value in use came from, and so where each setting must be changed."""

    def with_places(self, advice: str) -> str:
        """Return advice in which each STEPSTACK_ variable is replaced by its setting's place."""

        def place(found: re.Match[str]) -> str:
            variable, equals = found[0].rstrip("="), found[2]
            known = self.places.get(found[1].lower(), variable)
            return known + (" to " if equals and known != variable else equals)

        return re.sub(r"\bSTEPSTACK_([A-Z_]+)(=?)", place, advice)


def setting_name(key: str) -> str:
    """Return the setting that a key names, however it is spelt: `API-Key` is `api_key`."""
    return key.strip().lower().replace("-", "_")
