"""Works out what an endpoint's error means, and what the user can do about it."""

import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from stepstack.core.fixes import FixKind

Kind = Literal[
    "busy",
    "dropped",
    "silent",
    "unreachable",
    "certificate",
    "overflow",
    "key",
    "quota",
    "model",
    "not-api",
    "filtered",
    "refused",
    "editor",
]

_OVERFLOW = re.compile(
    r"context[_ ](length|size|window|limit)|maximum context|max(imum)?[_ ]model[_ ]len"
    r"|(prompt|input|request|messages?) (is |was )?too (long|large)|too many (input )?tokens"
    r"|input token count.*exceeds|`inputs` (tokens|must have)|reduce the length of the messages"
)
_WINDOW = re.compile(
    r"(?:\bn_ctx|max_model_len|maximum (?:context|model|prompt) length|tpm\): limit"
    r"|context (?:length|size|window|limit)|configured limit|tokens allowed|must be <=)"
    r"(?:[\s\"':=(]|is|of|only)*(\d[\d,]{2,})"
)
_QUOTA = re.compile(
    r"insufficient[_ ](quota|credits?|balance|funds)|credit balance|billing_hard_limit"
    r"|exceeded your current quota|out of credits"
)
_KEY = re.compile(r"(invalid|incorrect|missing)[_ ](x-)?api[_ -]key|api key not valid|unauthorized")
_MODEL = re.compile(
    r"model_not_found|(unknown|invalid|no such|not a valid) model"
    r"|model\b[^{}]{0,120}(not found|(does )?not exist)"
)
_MISSING_MODEL = re.compile(r"\bmodel\b|\bmodels/\w|deployment ?(not|for)|no endpoints found")
_WRONG_PATH = re.compile(r"unexpected endpoint")  # LM Studio sends this with status 200.
_FILTERED = re.compile(r"content_filter|content_policy|content management policy")
_DELAY = re.compile(r'(?:"retrydelay": "|(?:retry|try again) (?:in|after) )((?:[\d.]+ ?[a-z]+)+)')
_SECONDS = {"ms": 0.001, "mil": 0.001, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600}
_TOOLS = (
    r"\b(tools|tool[_ ](use|choice|calling|calls? (is|are))|function[_ ]call(ing|s)|functions)\b"
)
_NO_TOOLS = re.compile(
    rf"(n[o']t support|no endpoints|unsupported|unrecogni[sz]ed|unknown (field|param|name|arg)"
    rf"|unexpected (keyword|field|param)|extra_forbidden)[^.]{{0,60}}{_TOOLS}(?![.[]\w)"
    rf"|{_TOOLS}[^.[]{{0,60}}(not (currently |yet )?(supported|enabled|available|allowed|permitted)"
    r"|unsupported|requires --)"
)
_IMAGES = r"(images?|image_url|vision|multi-?modal)"
_NO_IMAGES = re.compile(
    rf"(n[o']t (support|an?|have)|no endpoints|unknown variant)[^.]{{0,40}}\b{_IMAGES}\b(?! format)"
    rf"|\b{_IMAGES}( inputs?| content)?\W+((is|are) )?(not (supported|enabled)|only supported)"
    r"|content\W+must be a string|missing data required for image|at most 0 image"
)
_BAD_GENERATION = re.compile(r"tool_use_failed|(error parsing|failed to parse) tool call")


class Failure(Exception):
    """One attempt went wrong. `said` is the reason, in the server's words if it gave any."""

    def __init__(
        self,
        kind: Kind,
        said: str,
        *,
        status: int = 0,
        detail: str = "",
        retry_after: float | None = None,
    ) -> None:
        super().__init__(said)
        self.kind = kind
        self.said = said
        self.status = status
        self.detail = detail
        """The whole error in lower case, for matching."""
        self.retry_after = retry_after

    @property
    def refuses_tools(self) -> bool:
        return bool(_NO_TOOLS.search(self.detail))

    @property
    def refuses_images(self) -> bool:
        return bool(_NO_IMAGES.search(self.detail))

    @property
    def window(self) -> int | None:
        found = re.search(r"\d (?:tokens )?> (\d{3,})", self.detail) or _WINDOW.search(self.detail)
        return int(found[1].replace(",", "")) if found else None

    def allowed_reply(self, limit: int) -> int:
        """Return the token limit that the key's credit or rate allows in place of `limit`, or 0."""
        if afford := re.search(r"can only afford (\d+)", self.detail.replace(",", "")):
            return int(afford[1])
        rate = re.search(r"per min.*limit (\d+) requested (\d+)", self.detail.replace(",", ""))
        return limit - (int(rate[2]) - int(rate[1])) if rate else 0


def failure_from(status: int, body: Any, headers: Mapping[str, str]) -> Failure:
    """Return the failure for an error's response. Status 200 is for an error inside a reply."""
    if isinstance(body, list) and body:
        body = body[0]
    if isinstance(body, dict):
        body = body.get("error") or body
    fields = body if isinstance(body, dict) else {"message": body}
    if status == 200 and str(fields.get("code")).isdecimal():
        status = int(fields["code"])
    message = " ".join(str(fields.get("message") or fields.get("detail") or body).split())
    page = message.startswith("<")
    said = "an HTML page" if page else message
    if 300 <= status < 400:
        said = f"a redirect to {headers.get('location', 'another address')}"
    detail = "" if page else json.dumps(fields, default=str)[:10_000].lower()
    retry_after = _retry_after(headers, detail)
    return Failure(
        _kind(status, detail, page, retry_after is not None),
        said if status == 200 else f"HTTP {status}, {said}",
        status=status,
        detail=detail,
        retry_after=retry_after,
    )


def _kind(status: int, detail: str, page: bool, has_delay: bool) -> Kind:
    if '"type": "editor_model"' in detail:
        return "editor"  # The VS Code extension serves this model, and has worded the error.
    # Gemini speaks of quota for a limit per minute too, and then says how long to wait.
    passes = has_delay and not re.search("perday|insufficient", detail)
    if status == 402 or (_QUOTA.search(detail) and not passes):
        return "quota"
    if status == 429 and "too large" not in detail:
        return "busy"  # Its advice to send fewer tokens is not about the window.
    if status == 413 or _OVERFLOW.search(detail):
        return "overflow"
    if _BAD_GENERATION.search(detail):
        return "dropped"
    if status in (408, 409, 425, 429) or (status >= 500 and status != 501):
        return "busy"
    if _WRONG_PATH.search(detail):
        return "not-api"
    if _FILTERED.search(detail):
        return "filtered"
    if _MODEL.search(detail) or (status == 404 and _MISSING_MODEL.search(detail)):
        return "model"
    if status in (401, 403) or _KEY.search(detail):
        return "key"
    if page or status in (404, 405, 501) or 300 <= status < 400:
        return "not-api"
    return "busy" if status == 200 and "invalid_request" not in detail else "refused"


def _retry_after(headers: Mapping[str, str], detail: str) -> float | None:
    """Return the seconds that the server asks for, in a header or in the body."""
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after"]))
    with suppress(KeyError, ValueError):
        return max(0, parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time())
    with suppress(KeyError, ValueError):
        if delay := _DELAY.search(detail):
            amounts = re.findall(r"([\d.]+) ?([a-z]{1,3})[a-z]*", delay[1])
            return sum(float(amount) * _SECONDS[unit] for amount, unit in amounts)
    return None


_WORDS: dict[Kind, tuple[str, str]] = {
    "busy": ("is busy or failing", "Try again later."),
    "dropped": ("dropped the reply", "Check the server's log, and try again."),
    "silent": ("went silent", "If the model is just slow, raise the request_timeout setting."),
    "unreachable": ("cannot be reached", "Start the server, or correct STEPSTACK_BASE_URL."),
    "certificate": (
        "failed the TLS handshake",
        "Use http:// if the server has no TLS, or name its certificate in SSL_CERT_FILE.",
    ),
    "overflow": (
        "has no room for even a short prompt",
        "Give the server a context of 4,096 tokens or more.",
    ),
    "key": ("refused the API key", "Set STEPSTACK_API_KEY to a key for this endpoint."),
    "quota": ("has no quota left for this key", "Add credit, or use another key or endpoint."),
    "model": ("does not have this model", "Set STEPSTACK_MODEL to one that it serves."),
    "not-api": (
        "is not an OpenAI-compatible API",
        "Check STEPSTACK_BASE_URL, which usually ends in /v1.",
    ),
    "filtered": ("withheld the reply", "Reword the request, or use another model."),
    "refused": ("refused the request", "Check the server's log and the model's name."),
    "editor": ("cannot use the editor's model", "Resume, or choose another model."),
}


FIXED_BY: dict[Kind, FixKind] = {
    "unreachable": "endpoint",
    "not-api": "endpoint",
    "key": "key",
    "quota": "key",
    "model": "model",
    "filtered": "model",
    "refused": "model",
    "editor": "model",
    "busy": "endpoint",
    "dropped": "endpoint",
}
"""The setting that helps. Other failures keep their own advice in every front end."""


def problem_and_fix(failure: Failure) -> tuple[str, str]:
    """Return the problem, in words that follow "The endpoint", and its usual fix."""
    problem, fix = _WORDS[failure.kind]
    return f"{problem} ({failure.said.rstrip('.')})", fix
