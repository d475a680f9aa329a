"""Finds the values that a request names, and checks that a script uses them."""

import ast
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from stepstack.core.findings import Finding
from stepstack.scripts.check.script_checker import Inspection
from stepstack.scripts.entrypoints.interface import Interface
from stepstack.scripts.entrypoints.project_sources import parsed_module
from stepstack.scripts.write.report import Language

_QUOTED = re.compile(r"""(?<!\w)(?:"([^"]+)"|'([^']+)'|“([^”]+)”|`([^`]+)`)(?!\w)""")
_FILE = re.compile(
    r"(?<![\w$])(?:https?://\S*\w|[\w~./-]*\w\w\.[a-z][a-z\d]{0,7}\b|[\w.]*/[\w./-]+/)"
)
_NUMBER = re.compile(r"(?<![\w.])(\d{1,3}(?:,\d{3})+|\d*\.?\d+(?:e-?\d+)?)(?![\d]|\.\d)", re.I)
_IDENTIFIER = re.compile(r"(?<![\w-])[A-Za-z]+[-_]?\d[\w-]*|\b[a-z]+_\w+")
_ACTIVE = re.compile(r"\S*(?:\$[\w({]|`)\S*")
_NAME = re.compile(
    r"\b(?:on|named|called|dataset|model) ([A-Z][\w-]+)|(?<=\w )([A-Z][\w-]+) (?:model|dataset)"
)
_NUMBER_WORDS = dict(
    zip(
        re.findall(r"\w+", "two three four five six seven eight nine ten eleven twelve"),
        range(2, 13),
        strict=True,
    )
) | {"fifteen": 15, "twenty": 20, "thirty": 30, "forty": 40, "fifty": 50, "hundred": 100}
_SCALES = {
    r"%|percent": (0.01,),
    r"k\b|thousand": (1e3, 1024),
    r"m\b|million": (1e6,),
    r"s\b|sec": (1e3,),
    r"ms\b|millis": (1e-3,),
    r"min": (60,),
    r"h\b|hour": (60, 3600),
    r"[kmg]i?b\b": (1e3, 1e6, 1e9, 2**10, 2**20, 2**30),
}
_PLAIN_WORDS = frozenset({"all", "the", "and", "first", "last", "none", "yes", "new", "one", "not"})


@dataclass(frozen=True)
class NamedValue:
    text: str
    kind: Literal["text", "file", "number", "name"]
    """A `name` is only likely to be a value."""
    numbers: tuple[float, ...] = ()
    """The ways to write a number, in its own and in other units."""


def named_values(request: str) -> list[NamedValue]:
    """Return the quoted texts, file names, numbers and likely names in a request."""
    found = []
    for match in _QUOTED.finditer(request):
        # Backticks usually mark a command or a name, and seldom a value.
        is_code = match[4] is not None and " " in match[4]
        found.append(NamedValue(match[match.lastindex or 0], "name" if is_code else "text"))
    rest = _QUOTED.sub(" ", request)
    found += [NamedValue(text.rstrip(".,"), "text") for text in _ACTIVE.findall(rest)]
    rest = _ACTIVE.sub(" ", rest)
    found += [NamedValue(text, "file") for text in _FILE.findall(rest)]
    rest = re.sub(r"(?i)\bpython ?[\d.]+", " ", _FILE.sub(" ", rest))
    found += [NamedValue(text, "name") for text in _IDENTIFIER.findall(rest)]
    found += [NamedValue(a or b, "name") for a, b in _NAME.findall(rest)]
    rest = _IDENTIFIER.sub(" ", rest)
    for match in _NUMBER.finditer(rest):
        found.append(_number(match[1], float(match[1].replace(",", "")), rest[match.end() :]))
    for match in re.finditer(r"(?<!the )(?<!these )\b([a-z]+)(?![\w-])", rest.lower()):
        if match[1] in _NUMBER_WORDS and not re.match(r" (hundred|files)", rest[match.end() :]):
            found.append(_number(match[1], _NUMBER_WORDS[match[1]], rest[match.end() :]))
    return list(dict.fromkeys(found))


def missing_values(
    request: str, script: str, language: Language, seen: Inspection
) -> list[Finding]:
    """Return a finding for each value of the request that the script does not use."""
    held = "\n".join(_python_literals(script) if language == "python" else _shell_words(seen))
    values = named_values(request)
    for call in seen.calls:
        values += _named_choices(request, call.interface, held) if call.interface else []
    findings = []
    for value in {each.text.lower(): each for each in reversed(values)}.values():
        if not _holds(held, value):
            message = f"The request names {value.text}, but the script does not use it."
            if has_shell_syntax(value.text):
                message += " Put it in single quotes, so that the shell leaves it as it is."
            elif value.kind == "file" and language == "bash":
                message += " If it is for the output and no option takes it, redirect with >."
            is_sure = value.kind != "name"
            severity: Literal["error", "warning"] = "error" if is_sure else "warning"
            findings.append(Finding("", 0, "missing-value", message, severity, "script"))
    return findings[::-1]


def has_shell_syntax(text: str) -> bool:
    """Tell whether a shell would expand or run part of the text."""
    return bool(re.search(r"[$`;|&]", text))


def _number(text: str, number: float, after: str) -> NamedValue:
    units = (scales for unit, scales in _SCALES.items() if re.match(rf"(?i)[ -]?(?:{unit})", after))
    scaled = [number * scale for scales in units for scale in scales]
    return NamedValue(text, "number" if number > 1 or number % 1 else "name", (number, *scaled))


def _named_choices(request: str, interface: Interface, held: str) -> Iterator[NamedValue]:
    words = set(re.findall(r"[\w-]{3,}", _FILE.sub(" ", request).lower())) - _PLAIN_WORDS
    for option in interface.options:
        named = [choice for choice in option.choices if choice.lower() in words]
        if len(named) == 1 and named[0] != option.default:
            yield NamedValue(named[0], "name")
    for name, command in interface.commands.items():
        if name in held.split():
            yield from _named_choices(request, command, held)


def _holds(held: str, value: NamedValue) -> bool:
    if value.numbers:
        written = [float(each) for each in re.findall(r"\d*\.?\d+(?:e-?\d+)?", held.lower())]
        written += [float(each) for each in re.findall(r"\d+", re.sub(r"(?<=\d)_", "", held))]
        is_spelt = value.text.isalpha() and value.text in held.lower()
        return is_spelt or any(math.isclose(a, b) for a in written for b in value.numbers)
    if value.kind == "name":
        return _plain(value.text) in _plain(held)
    if value.kind == "file" and value.text not in held:
        # A program may add the suffix itself, and a module is named without one.
        stem = value.text.rstrip("/").rpartition("/")[2].partition(".")[0]
        return bool(stem) and re.search(rf"(?m)(?:^|[/=.]){re.escape(stem)}$", held) is not None
    return value.text in held


def _plain(text: str) -> str:
    return re.sub(r"[\W_]", "", text.lower())


def _shell_words(seen: Inspection) -> Iterator[str]:
    for command in seen.commands:
        document = [command.document] if command.document else []
        yield from (word.text for word in (*command.words, *command.redirects, *document))


def _python_literals(script: str) -> Iterator[str]:
    syntax = parsed_module(script)
    for node in ast.walk(syntax) if syntax else ():
        if isinstance(node, ast.Constant):
            yield str(node.value)
        for field in ("id", "attr", "name", "module", "arg"):
            yield str(getattr(node, field, None) or "")
    yield "" if syntax else script
