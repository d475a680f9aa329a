"""Describes an entry point's command line to a model in few tokens."""

import re
from collections.abc import Iterator

from stepstack.context.index.bm25 import best_first, score_texts
from stepstack.core.tokens import estimate_tokens
from stepstack.scripts.entrypoints.interface import Interface, Option

_HELP_WORDS = 22
_CHOICES_SHOWN = 12


def leaf_commands(command: str, interface: Interface) -> Iterator[tuple[str, Interface]]:
    """Yield each sub-command that can be run, once, whatever its aliases."""
    own = [each for each in interface.options if not each.final]
    if not interface.commands:
        yield command, interface
    named = {inner: name for name, inner in reversed(interface.commands.items())}
    if own and interface.style != "fire":
        before = [_spelt(each) if each.required else f"[{_spelt(each)}]" for each in own[:6]]
        command = " ".join([command, *before])
    for inner, name in reversed(named.items()):
        if command.count(" ") < 40:
            yield from leaf_commands(f"{command} {name}", inner)


def searchable(interface: Interface) -> str:
    parts = (" ".join((each.name, each.help, *each.choices)) for each in interface.options)
    return " ".join([interface.description, *parts])


def usage(command: str, interface: Interface, request: str, budget: int) -> str:
    """Return a usage text within `budget` tokens.

    The options that match the request best get their help. As many others as fit are named.
    """
    options = [each for each in interface.options if not _is_boilerplate(each)]
    options = list({each.label: each for each in options}.values())
    needed = [_spelt(each) for each in options if each.flags and each.required]
    needed += [_placed(each) for each in options if not each.flags]
    has_optional = any(each.flags and not each.required for each in options)
    optional = "[KEY=VALUE ...]" if interface.style == "hydra" else "[options]"
    # Options go last, where one that takes a list cannot swallow the other arguments.
    head = [" ".join([command, *needed, *[optional] * has_optional])]
    head += [f"  {shortened(interface.description, 25)}"] if interface.description else []
    budget -= estimate_tokens("\n".join(head))
    texts = [" ".join((each.name, each.name, each.help, *each.choices)) for each in options]
    relevance = score_texts(request, texts)
    weights = [
        score + 100 * (each.required or not each.flags)
        for each, score in zip(options, relevance, strict=True)
    ]
    lines: dict[int, str] = {}
    order = best_first(weights)
    most_relevant = [position for position in order if weights[position] > 0][:8]
    for positions, in_full in ((most_relevant, True), (order, False), (order, True)):
        for position in positions:
            option = options[position]
            line = f"  {_described(option, request) if in_full else _spelt(option, request)}"
            cost = estimate_tokens(line) - estimate_tokens(lines.get(position, ""))
            if len(line) > len(lines.get(position, "")) and (cost < budget or option.required):
                lines[position] = line
                budget -= cost + (not in_full)
    return "\n".join([*head, *(lines[position] for position in sorted(lines))])


def shortened(text: str, words: int) -> str:
    return " ".join(text.split()[:words])


def _is_boilerplate(option: Option) -> bool:
    return option.final and option.name.startswith(("help", "version", "install-", "show-comp"))


def _placed(option: Option) -> str:
    name = option.name.upper() + ("..." if option.most is None else "")
    return name if option.least else f"[{name}]"


def _spelt(option: Option, request: str = "") -> str:
    name = option.label if option.flags else option.name.upper()
    gap = "" if name.endswith("=") else " "
    if option.choices:
        named = [each for each in option.choices if each.lower() in request.lower()]
        shown = option.choices
        if len(shown) > _CHOICES_SHOWN:
            shown = (*list(dict.fromkeys([*named, *shown]))[:_CHOICES_SHOWN], "...")
        return f"{name}{gap}{{{','.join(shown)}}}"
    if option.most == 0 or not option.flags:
        return name
    value = option.placeholder or option.kind.upper() or "VALUE"
    return f"{name} {value}..." if option.most is None else name + f"{gap}{value}" * option.most


def _described(option: Option, request: str) -> str:
    text = re.sub(r"\s*[(\[][^()\[\]]*%\(?default[^\s]*[)\]]\.?", "", option.help).replace(
        "%%", "%"
    )
    text = shortened(text.replace("%(default)s", option.default), _HELP_WORDS)
    if option.default and option.most != 0 and "default" not in text.lower():
        text = f"{text} (default {option.default[:40]})".strip()
    # The docs' examples often use the short form.
    short = "".join(f"{flag}, " for flag in option.flags if len(flag) == 2 and flag != option.label)
    return short + _spelt(option, request) + (f": {text}" if text else "")
