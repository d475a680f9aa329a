"""What an endpoint does not take for a model, learnt from its refusals and kept between runs."""

import hashlib
import json
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from stepstack.core.messages import Image, Message, Reasoning, Text
from stepstack.model.outgoing import FilteredPrompt, without_system_role
from stepstack.model.providers.adapter import TOKEN_LIMITS, Attempt
from stepstack.model.providers.chat_reply import API

_VERSION = 1
_KEPT_SECONDS = 7 * 24 * 3600
_OPTIONAL = (
    "stream_options",
    "chat_template_kwargs",
    "cache_control",
    "summary",
    "reasoning_effort",
    "temperature",
    "stream",
)
_ABOUT_LIMIT = re.compile(r"max[_ ]?(completion_|output_?|new_)?tokens")
_TOO_LARGE = re.compile(r"too large|at most|less than|maximum|range|exceed|<=| > ")
_NO_OPENING = re.compile(r"prefill|prefix|(last|final) (message|role)|(end|finish) with a user")
_NO_SYSTEM_ROLE = re.compile(
    r"system (role|message|prompt|instruction)|support 'system'|developer instruction"
    r"|roles must alternate"
)
_UNWANTED = re.compile(r"unsupported|not (supported|permitted|allowed)|unknown|unrecogni|extra_")
_UNSEEN_IMAGE = Text("\n[The image is left out, because this model cannot see images.]")


@dataclass
class Quirks:
    refused: list[str] = field(default_factory=list)
    """Parameters, and also `system`, `opening`, `tools`, `images` and `message.FIELD`."""
    longest_reply: int | None = None
    thinks: bool = False
    """Its reasoning counts against the token limit."""

    def attempt(self, prompt: FilteredPrompt, limit: int, wanted: Mapping[str, Any]) -> Attempt:
        """Return a request that leaves out whatever the endpoint has refused."""
        messages = prompt.messages
        if self.refused:
            messages = [self._message(each) for each in messages]
        if "system" in self.refused:
            messages = without_system_role(messages)
        if "opening" in self.refused and messages[-1].role == "assistant":
            messages = messages[:-1]
        parameters = dict(wanted)
        if "stream" not in self.refused:
            parameters |= {"stream": True, "stream_options": {"include_usage": True}}
        if name := next((name for name in TOKEN_LIMITS if name not in self.refused), None):
            parameters[name] = limit
        taken = {
            n: value for n, value in parameters.items() if _entry(n, value) not in self.refused
        }
        return Attempt(messages, prompt.tools, taken)

    def learn(self, attempt: Attempt, error: str) -> str | None:
        """Record why the attempt was refused. Return what was refused, if the error says."""
        sent = attempt.parameters
        limit = next((name for name in TOKEN_LIMITS if name in sent), None)
        if limit and _ABOUT_LIMIT.search(error):
            numbers = [int(number) for number in re.findall(r"\b\d{3,7}\b", error)]
            allowed = [number for number in numbers if 512 <= number < sent[limit]]
            if allowed and _TOO_LARGE.search(error):
                self.longest_reply = max(allowed)
                return f"a {limit} of {sent[limit]}"
            self.refused.append(limit)
            # Only models that reason insist on the newer name.
            self.thinks |= limit == "max_tokens" and "max_completion_tokens" in error
            return limit
        if attempt.messages[-1].role == "assistant" and _NO_OPENING.search(error):
            self.refused.append("opening")
            return "the opening of a reply"
        error = error.replace("include_usage", "stream_options")
        error = error.replace("enable_thinking", "chat_template_kwargs")
        error = re.sub(
            r"reasoning\.effort|(not support|invalid) think\w*", "reasoning_effort", error
        )
        for name in _OPTIONAL:
            if name in sent and re.search(rf"\b{name}(ing)?\b", error):
                self.refused.append(_entry(name, sent[name]))
                return self.refused[-1]
        for name in sorted({name for each in attempt.messages for name in _own_fields(each)}):
            is_new = f"message.{name}" not in self.refused
            if is_new and _UNWANTED.search(error) and re.search(rf"\b{re.escape(name)}\b", error):
                self.refused.append(f"message.{name}")
                return f"its own field {name}"
        if "system" not in self.refused and _NO_SYSTEM_ROLE.search(error):
            self.refused.append("system")
            return "a system message"
        return None

    def _message(self, message: Message) -> Message:
        if message.images and "images" in self.refused and not message.needs_images:
            seen = [_UNSEEN_IMAGE if isinstance(part, Image) else part for part in message.parts]
            return replace(message, parts=tuple(seen))
        unwanted = {name for name in _own_fields(message) if f"message.{name}" in self.refused}
        if not unwanted:
            return message
        parts = [
            part
            for part in message.parts
            if not isinstance(part, Reasoning) or _reasoning_field(part) not in unwanted
        ]
        own = message.provider_data.get(API, {})
        kept = {name: value for name, value in own.items() if name not in unwanted}
        return Message(message.role, tuple(parts), {API: kept})


def _entry(name: str, value: object) -> str:
    """Return how a refused parameter is recorded. A model may refuse only some efforts."""
    return f"{name}={value}" if name == "reasoning_effort" else name


def _own_fields(message: Message) -> list[str]:
    """Return the names of the provider's own fields that go back with a chat message."""
    reasoning = [_reasoning_field(part) for part in message.parts if isinstance(part, Reasoning)]
    return [*filter(None, reasoning), *message.provider_data.get(API, {})]


def _reasoning_field(part: Reasoning) -> str:
    return str(part.provider_data.get(API, {}).get("field", ""))


def quirks_file(cache: Path, url: str, model: str) -> Path:
    name = hashlib.sha256(f"{url} {model}".encode()).hexdigest()[:20]
    return cache / "endpoints" / f"{name}.json"


def load_quirks(path: Path) -> Quirks:
    """Return what is stored, unless it is damaged or so old that the server may have changed."""
    with suppress(OSError, ValueError):
        if time.time() - path.stat().st_mtime < _KEPT_SECONDS:
            match json.loads(path.read_bytes()):
                case {
                    "version": version,
                    "refused": list(refused),
                    "longest_reply": int() | None as longest,
                    "thinks": bool(thinks),
                } if version == _VERSION:
                    return Quirks(refused, longest, thinks)
    return Quirks()


def save_quirks(path: Path, quirks: Quirks) -> None:
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"version": _VERSION, **asdict(quirks)}), encoding="utf-8")
