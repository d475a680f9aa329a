"""Which parameters a model takes, learnt from its refusals and kept between runs."""

import hashlib
import json
import re
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from stepstack.core.messages import Message

_VERSION = 1
_KEPT_SECONDS = 7 * 24 * 3600
_OPTIONAL = ("stream_options", "chat_template_kwargs", "temperature", "stream")
_TOKEN_LIMITS = ("max_tokens", "max_completion_tokens")
_ABOUT_LIMIT = re.compile(r"max[_ ]?(completion_|output_?|new_)?tokens")
_TOO_LARGE = re.compile(r"too large|at most|less than|maximum|range|exceed|<=| > ")
_NO_OPENING = re.compile(r"prefill|prefix|(last|final) (message|role)|(end|finish) with a user")
_NO_SYSTEM_ROLE = re.compile(
    r"system (role|message|prompt|instruction)|support 'system'|developer instruction"
    r"|roles must alternate"
)


@dataclass
class Dialect:
    refused: list[str] = field(default_factory=list)
    longest_reply: int | None = None
    thinks: bool = False
    """Its reasoning counts against the token limit."""

    def request(
        self, messages: Sequence[Message], limit: int, parameters: Mapping[str, Any]
    ) -> dict[str, Any]:
        if "system" in self.refused:
            messages = without_system_role(messages)
        if "opening" in self.refused and messages[-1].role == "assistant":
            messages = messages[:-1]
        body = {"messages": [{"role": m.role, "content": m.text} for m in messages], **parameters}
        if "stream" not in self.refused:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        if name := next((name for name in _TOKEN_LIMITS if name not in self.refused), None):
            body[name] = min(limit, self.longest_reply or limit)
        return {name: value for name, value in body.items() if name not in self.refused}

    def adapt(self, body: Mapping[str, Any], error: str) -> str | None:
        """Learns from the refusal of `body`. Returns what was refused, if the error tells."""
        limit = next((name for name in _TOKEN_LIMITS if name in body), None)
        if limit and _ABOUT_LIMIT.search(error):
            numbers = [int(number) for number in re.findall(r"\b\d{3,7}\b", error)]
            allowed = [number for number in numbers if 512 <= number < body[limit]]
            if allowed and _TOO_LARGE.search(error):
                self.longest_reply = max(allowed)
                return f"a {limit} of {body[limit]}"
            self.refused.append(limit)
            return limit
        if body["messages"][-1]["role"] == "assistant" and _NO_OPENING.search(error):
            self.refused.append("opening")
            return "the opening of a reply"
        error = error.replace("include_usage", "stream_options")
        error = error.replace("enable_thinking", "chat_template_kwargs")
        for name in _OPTIONAL:
            if name in body and re.search(rf"\b{name}(ing)?\b", error):
                self.refused.append(name)
                return name
        if "system" not in self.refused and _NO_SYSTEM_ROLE.search(error):
            self.refused.append("system")
            return "a system message"
        return None


def without_system_role(messages: Sequence[Message]) -> list[Message]:
    merged: list[Message] = []
    for message in messages:
        if message.role == "assistant":
            merged.append(message)
        elif merged and merged[-1].role == "user":
            merged[-1] = Message.of("user", f"{merged[-1].text}\n\n{message.text}")
        else:
            merged.append(Message.of("user", message.text))
    return merged


def dialect_file(cache: Path, url: str, model: str) -> Path:
    return (
        cache / "endpoints" / f"{hashlib.sha256(f'{url} {model}'.encode()).hexdigest()[:20]}.json"
    )


def load_dialect(path: Path) -> Dialect:
    """Servers get upgraded, so an old lesson is learnt again; so is a damaged one."""
    with suppress(OSError, ValueError):
        if time.time() - path.stat().st_mtime < _KEPT_SECONDS:
            match json.loads(path.read_bytes()):
                case {
                    "version": version,
                    "refused": list(refused),
                    "longest_reply": int() | None as longest,
                    "thinks": bool(thinks),
                } if version == _VERSION:
                    return Dialect(refused, longest, thinks)
    return Dialect()


def save_dialect(path: Path, dialect: Dialect) -> None:
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"version": _VERSION, **asdict(dialect)}), encoding="utf-8")
