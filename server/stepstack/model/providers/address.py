"""Where an endpoint is."""

import ipaddress
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from stepstack.core.errors import UsageError

OPENAI_URL = "https://api.openai.com/v1"


@dataclass(frozen=True)
class Address:
    url: str
    """Without a user name or password, so it may be shown."""
    host: str
    login: tuple[str, str] | None = field(default=None, repr=False)

    @property
    def root(self) -> str:
        """Where a server keeps its own API, beside the compatible one."""
        return self.url.removesuffix("/v1")

    @property
    def is_openai(self) -> bool:
        return self.host == "api.openai.com"

    @property
    def is_loopback(self) -> bool:
        try:
            return ipaddress.ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


def parse_address(base_url: str) -> Address:
    try:
        parts = urlsplit(base_url.strip())
        valid = parts.scheme in ("http", "https") and parts.port != 0 and not parts.query
    except ValueError:
        valid = False
    if not valid or not parts.hostname or any(each.isspace() for each in base_url.strip()):
        raise UsageError(
            "The endpoint's address is not a plain http or https URL. Set STEPSTACK_BASE_URL to "
            "one such as http://localhost:11434/v1, and put any key in STEPSTACK_API_KEY."
        )
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    url = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{path}"
    login = (unquote(parts.username), unquote(parts.password or "")) if parts.username else None
    return Address(url, parts.hostname, login)
