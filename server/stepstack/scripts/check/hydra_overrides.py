"""Checks the `key=value` words of a Hydra program against its configuration."""

import re
from collections.abc import Iterator, Sequence

from stepstack.core.findings import Finding
from stepstack.scripts.check.shell_words import UNKNOWN_TEXT, Word
from stepstack.scripts.check.suggestions import did_you_mean, listed
from stepstack.scripts.entrypoints.interface import HydraConfig, Interface

_OVERRIDE = re.compile(r"(\+{0,2}|~)([\w./-]+)(@[\w.]*)?(?:=(.*))?", re.DOTALL)
_OTHER_CONFIG = re.compile(r"-c[npd]|--config-|--experimental")
_OWN_SWITCHES = re.compile(r"-[mrh]|-sc|--(?:multirun|run|resolve|help|version|hydra-help|shell.*)")
_OWN_OPTIONS = ("-c", "--cfg", "-p", "--package", "-i", "--info")


def check_overrides(interface: Interface, program: str, words: Sequence[Word]) -> Iterator[Finding]:
    """Yield a finding for each word that Hydra would refuse, or that would have no effect."""
    config = interface.hydra
    if config is None or interface.open or any(_OTHER_CONFIG.match(each.text) for each in words):
        return
    overrides = [(word, _OVERRIDE.fullmatch(word.text)) for word in words]
    names = {found[2] for _, found in overrides if found}
    added = {found[2] for _, found in overrides if found and "+" in found[1]} - config.groups.keys()
    # With another member of a group, or with unknown words, the default keys may be gone.
    has_defaults = not names & config.groups.keys() and all(word.known for word in words)
    for position, (word, found) in enumerate(overrides):
        option = word.text.partition("=")[0]
        if option in _OWN_OPTIONS or _OWN_SWITCHES.fullmatch(option) or UNKNOWN_TEXT in option:
            continue
        if option.startswith("-"):
            hint = _suggestion(config, option.lstrip("-").replace("-", "_"))
            message = f"{program} uses Hydra, so it takes key=value and no option {option}.{hint}"
            yield word.finding("unknown-option", message)
        elif found and (found[4] is not None or found[1] == "~"):
            if problem := _problem(config, found, added, has_defaults):
                yield word.finding(problem[0], f"{program} {problem[1]}")
        elif found and not (position and words[position - 1].text.startswith("-")):
            yield word.finding("bad-value", f"{program} takes key=value, not {word.text!r}.")


def _problem(
    config: HydraConfig, override: re.Match[str], added: set[str], has_defaults: bool
) -> tuple[str, str] | None:
    """Return a code and a complaint about one override, or None if it is right."""
    prefix, key, package, value = override.groups()
    if package or re.match(r"hydra\b", key):
        return None
    if choices := config.groups.get(key):
        chosen = (
            re.findall(r"[\w./-]+", value or "")
            if re.fullmatch(r"[\w./,\[\]-]*", value or "")
            else []
        )
        unknown = [n for n in chosen if n.removesuffix(".yaml") not in (*choices, "null")]
        if unknown and "/" not in unknown[0]:
            return "bad-value", f"wants one of {listed(choices)} for {key}, not {unknown[0]!r}."
        if not prefix and key not in config.selected and key not in config.keys:
            return "unknown-option", f"does not load {key} by default. Write +{key}={value}."
        return None
    parts = key.split(".")
    parents = {".".join(parts[:end]) for end in range(1, len(parts))}
    if prefix == "+" and has_defaults and key in config.default_keys - config.open_keys:
        is_merged = value.startswith("{")
        return None if is_merged else ("bad-value", f"already has {key}. Leave out the +.")
    if key in config.keys or parents & config.open_keys or "/" in key:
        return None
    if "+" not in prefix:
        if key in added or parents & added:
            return None
        return "unknown-option", f"has no key {key}.{_suggestion(config, key)}"
    if _is_read(config, parts):
        return None
    return "unused-key", f"never reads {key}, so adding it does nothing.{_suggestion(config, key)}"


def _is_read(config: HydraConfig, parts: list[str]) -> bool:
    """Tell whether the program may read a key that its configuration does not have."""
    name = re.escape(parts[-1])
    owners = {parts[-2]} if len(parts) > 1 else {"cfg", "config", "conf", "args", ""}
    if config.passed_whole & {*parts[:-1], *owners}:
        return True
    if not any(key.rpartition(".")[2] == parts[-1] for key in config.keys):
        return re.search(rf"""[."']{name}\b""", config.code) is not None
    # The name is read for the sake of another key, so only a use under this owner counts.
    owner = "|".join(map(re.escape, owners - {""}))
    return re.search(rf"\b(?:{owner})(?:\.get)?\W{{1,5}}{name}\b", config.code) is not None


def _suggestion(config: HydraConfig, key: str) -> str:
    keys = sorted(config.keys)
    name = key.rpartition(".")[2]
    if same_name := [each for each in keys if each.rpartition(".")[2] == name]:
        return f" Did you mean {same_name[0]}?"
    return did_you_mean(key, keys, "keys")
