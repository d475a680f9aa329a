"""Finds the credentials in a secret file, and tells them from ordinary settings."""

import re
from collections.abc import Iterator
from urllib.parse import unquote

_SECRET_WORDS = re.compile(
    r"(?:^|_)(?:\w*(?:secret|password|passwd|passphrase|token|apikey)s?|keys?|pass|pwd?|pat|auth"
    r"|authorization|credentials?|salt|cookie|dsn|webhook)(?:_|$)"
)
_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])([A-Za-z_][\w.-]*+)["']?[ \t]*+[=:][ \t]*+"""
    r"""(?:"((?:\\.|[^"\\])*+)"|'([^']*+)'|(?![{\[/]{2}|[{\[])(-?\d+(?=,)|[^\n]*))"""
)
_NETRC_PASSWORD = re.compile(r"\b(password)[ \t]+([^\s=:]\S*)")
_URL_PASSWORD = re.compile(r"://[^\s:/@]*+:([^\s/]+)@")
_RUN = re.compile(r"[A-Za-z0-9]{8,}")
_NAMES_A_LOCATION = re.compile(
    r"(ur[il]|file|path|dir|host|endpoint|domain|module)$", re.IGNORECASE
)
_CERTIFICATE = re.compile(
    r"^(?:#.*\n)*+-+BEGIN CERTIFICATE-+[^-]+-+END CERTIFICATE-+", re.MULTILINE
)
_BARE_LINE = re.compile(r"^[ \t]*([\w+/=.~-]{16,})[ \t]*$", re.MULTILINE)
_ADDRESS = re.compile(r"[\w+.-]+:/+\S*|[~.]*/[\w./-]*|[\w@-]+(?:[./][\w-]+)+(?::\d+)?")
_PLACEHOLDER = re.compile(
    r"(?i)admin|changeme|change[_-]me|default|develop(ment)?|disabled|dummy|empty|enabled|example"
    r"|false|local(host)?|mysql|none|null|ollama|password|placeholder|postgres|production|redis"
    r"|required|secret|test(ing)?|token|true|x+|\d{1,5}|\$\{?\w+\}?|<.*>|your[_-].*"
)
SHORTEST = 4


def is_secret_name(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[.-]", "_", name).lower()
    return _SECRET_WORDS.search(words) is not None and words not in ("pwd", "oldpwd")


def looks_random(value: str) -> bool:
    for run in _RUN.findall(value):
        pieces = len(re.findall(r"\d+|[A-Z]?[a-z]+|[A-Z]+", run))
        in_words = run.isalpha() and len(run) / pieces >= 4
        if (pieces >= 4 and not in_words) or (len(run) >= 16 and pieces <= 3 and not run.isdigit()):
            return True
    return False


def is_wordlike(value: str) -> bool:
    """Check whether a program or a sentence might hold this value by chance."""
    return not looks_random(value) and re.fullmatch(r"[A-Za-z _.:/-]+|\d+", value) is not None


def is_placeholder(value: str) -> bool:
    return len(value) < SHORTEST or _PLACEHOLDER.fullmatch(value) is not None


def secrets_in(text: str) -> Iterator[str]:
    """Yield the secret values in a dotenv, INI, YAML, TOML, JSON, netrc or PEM file."""
    if "BEGIN CERTIFICATE" in text:  # These are public, and a bundle has thousands of lines.
        text = _CERTIFICATE.sub("", text)
    for name, double, single, bare in _ASSIGNMENT.findall(text):
        value = double or single or re.sub(r"\s+#.*", "", bare).strip()
        if _is_secret(name, value):
            yield value
            yield value.replace('\\"', '"').replace("\\\\", "\\")
        # The lines of a key, or the token in a webhook's address.
        parts = re.split(r"\\n|[\s?&]|(?<=\w)=(?=\w)", value)
        if "://" in value:
            parts = re.split(r"[/.:@?&=]", value)
        yield from (part for part in parts if len(part) >= 16 and looks_random(part))
    for password in _URL_PASSWORD.findall(text):
        yield from (password, unquote(password))
    if re.fullmatch(r"[^\s=:{\[#]+", text.strip()):
        yield text.strip()
    yield from (value for _, value in _NETRC_PASSWORD.findall(text))
    yield from (line for line in _BARE_LINE.findall(text) if "=" not in line.rstrip("="))


def labelled_secrets_in(text: str) -> Iterator[str]:
    """Yield only the values that are named as secrets, for a file of ordinary code or settings."""
    for name, double, single, bare in _ASSIGNMENT.findall(text):
        value = double or single or bare.strip()
        literal = double or single or (re.fullmatch(r"[\w+/=-]+", value) and looks_random(value))
        named = is_secret_name(name) and _is_secret(name, value)
        if literal and named and len(value) >= 8 and not is_wordlike(value):
            yield value


def _is_secret(name: str, value: str) -> bool:
    if _ADDRESS.fullmatch(value) and (_NAMES_A_LOCATION.search(name) or not is_secret_name(name)):
        return any(len(part) >= 16 and looks_random(part) for part in re.split(r"[/.]", value))
    if is_secret_name(name) or looks_random(value):
        return True
    unusual = (
        len(value) >= 12
        and " " not in value
        and re.search(r"\d{5}|[a-z]\d{3}|\d{3}$|secret", value, re.I)
    )
    return bool(unusual) and re.search("[A-Za-z]", value) is not None
