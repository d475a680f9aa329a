"""Where an endpoint is, and which API it speaks."""

import ipaddress
import re
from dataclasses import dataclass, field, replace
from urllib.parse import unquote, urlsplit

from stepstack.core.errors import UsageError
from stepstack.core.settings import Api


@dataclass(frozen=True)
class Provider:
    """A maker of models that serves them through an API of its own."""

    id: str
    """As genai-prices spells it."""
    api: Api
    url: str
    key_variable: str
    model_names: str
    """A pattern for how the names of its models start."""


OPENAI = Provider(
    "openai", "responses", "https://api.openai.com/v1", "OPENAI_API_KEY", r"gpt-\d|o\d\b|codex-"
)
ANTHROPIC = Provider(
    "anthropic", "anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "claude-"
)
GOOGLE = Provider(
    "google",
    "gemini",
    "https://generativelanguage.googleapis.com",
    "GEMINI_API_KEY",
    "(models/)?gemini-",
)
PROVIDERS = (OPENAI, ANTHROPIC, GOOGLE)


def provider_at(url: str) -> Provider | None:
    """Return the provider whose own host the URL names, over TLS."""
    origin = re.match(r"https://(?:[^/?#]*@)?([^/?#:@]+)(?::443)?(?:[/?#]|\Z)", url.lower())
    host = origin[1] if origin else None
    return next((each for each in PROVIDERS if urlsplit(each.url).hostname == host), None)


def maker_of(model: str) -> Provider | None:
    """Return the provider that makes a model of this name."""
    return next((each for each in PROVIDERS if re.match(each.model_names, model.lower())), None)


@dataclass(frozen=True)
class Address:
    url: str
    """Without a login or a query, which may hold a key, so it may be shown."""
    host: str
    api: Api
    """Never `auto`."""
    query: str = field(default="", repr=False)
    login: tuple[str, str] | None = field(default=None, repr=False)

    @property
    def root(self) -> str:
        """Where a server keeps its own API, beside the compatible one."""
        return self.url.removesuffix("/v1")

    @property
    def provider(self) -> Provider | None:
        return provider_at(self.url)

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"

    def with_v1(self) -> "Address | None":
        """Return the address with `/v1` added, if the user may have left that out."""
        if self.api != "chat" or re.search(r"/v\d", urlsplit(self.url).path):
            return None
        return replace(self, url=f"{self.url}/v1")

    def with_query(self, url: str) -> str:
        """Return a URL of this endpoint with the address's query, such as Azure's API version."""
        return f"{url}{'&' if '?' in url else '?'}{self.query}" if self.query else url


def parse_address(base_url: str, api: Api = "auto") -> Address:
    """Return the address in the form that its API needs. Raises UsageError."""
    try:
        parts = urlsplit(base_url.strip())
        valid = parts.scheme in ("http", "https") and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not parts.hostname or re.search(r"[\s\x00-\x1f\x7f]", base_url.strip()):
        raise UsageError(
            "The endpoint's address is not a plain http or https URL. Set STEPSTACK_BASE_URL to "
            "one such as http://localhost:11434/v1, and put any key in STEPSTACK_API_KEY."
        )
    origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    provider = provider_at(origin)
    if api == "auto":
        api = provider.api if provider else "chat"
    path = re.sub(r"(/chat/completions|(?<=/v1)/(responses|messages))?/*\Z", "", parts.path)
    if api == "gemini":
        path = re.sub(r"/v1(beta)?(/openai)?\Z", "", path)
    elif provider is GOOGLE:
        path = path or "/v1beta/openai"
    elif api == "anthropic" or (provider and not path):
        path = path.removesuffix("/v1") + "/v1"
    login = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
    return Address(origin + path, parts.hostname, api, parts.query, login)
