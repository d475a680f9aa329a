"""`stepstack setup`: asks for a provider, a key and a model, tries them and stores them."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import click

from stepstack.app import model_choice
from stepstack.app.model_choice import CHOSEN_SETTINGS, Service
from stepstack.app.settings import KEY_SETTINGS
from stepstack.cli.safe_console import visible
from stepstack.core.errors import Cancelled, StepstackError
from stepstack.core.events import Event, Notice
from stepstack.core.phrases import listed
from stepstack.core.settings import LOCAL_MODEL

MODELS_SHOWN = 20
ABOUT_ONE_MODEL = ("context_tokens", "model_size", "price_input", "price_output", "price_cached")


@click.command("setup")
def setup() -> None:
    """Choose a provider and a model, try them, and store them in your settings."""
    try:
        stored = model_choice.stored_settings()
        choice = None
        while choice is None:
            choice = _ask_for_choice(stored)
        _say(f"✓ Stored in {model_choice.store_choice(choice)}", "green")
    except click.Abort:
        _say("\nNothing was changed.")
        sys.exit(Cancelled.exit_status)
    except StepstackError as error:
        _say(str(error), "red")
        sys.exit(error.exit_status)
    winning = [f"STEPSTACK_{name.upper()}" for name in CHOSEN_SETTINGS]
    if winning := [name for name in winning if os.environ.get(name)]:
        _say(f"The environment wins over this file, so unset {listed(winning)}.", "yellow")
    kept = [name for name in ABOUT_ONE_MODEL if name in stored]
    if kept and stored.get("model") != choice["model"]:
        _say(f"The file still sets {listed(kept)}, which may not fit this model.", "yellow")


def _ask_for_choice(stored: Mapping[str, Any]) -> dict[str, str] | None:
    """Return the settings to store, or None if the user wants to start again."""
    services = model_choice.SERVICES
    embedded = "The embedded model (small, needs the `local` extra, downloads 6 GB at first use)"
    number = _pick("Where does your model run?", [*(each.name for each in services), embedded])
    if number == len(services):
        return {"model": LOCAL_MODEL}
    service = services[number]
    url = service.url if service.key_variable else _ask("Address", service.url).rstrip("/")
    choice = {"base_url": url} | ({} if service.api == "auto" else {"api": service.api})
    choice |= _ask_for_key(service, stored if stored.get("base_url") == url else {})
    try:
        _say("\nAsking for the list of models…")
        choice["model"] = _ask_for_model(model_choice.served_models(choice))
        _say(f"Making a test call to {choice['model']}…")
        model_choice.make_test_call(choice, _show_retry)
    except StepstackError as error:
        _say(f"✗ {error}", "red")
        if _pick("What now?", ["Start again", "Store it all the same"]) == 0:
            return None
        return choice | {"model": choice.get("model") or _ask_for_model(())}
    _say("✓ The model answered.", "green")
    return choice


def _ask_for_key(service: Service, earlier: Mapping[str, Any]) -> dict[str, str]:
    """Return the key's settings. `earlier` is the file's, if that is for the same address."""
    usual = service.key_variable
    ready: dict[str, dict[str, str]] = {}
    if kept := {name: str(earlier[name]) for name in KEY_SETTINGS if earlier.get(name)}:
        ready["Keep the one that is set up"] = kept
    if usual is None:
        ready["It needs none"] = {}
    elif os.environ.get(usual):
        ready[f"Read it from {usual}, which is set"] = {"api_key_env": usual}
    ways = ["Paste it, and store it in the settings file", "Name the variable that holds it"]
    number = _pick("Which API key?", [*ready, *ways])
    if number < len(ready):
        return list(ready.values())[number]
    if number == len(ready):
        return {"api_key": _ask("Key (it is not shown)", hidden=True)}
    while not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name := _ask("Variable", usual).lstrip("$")):
        _say("Give the name of a variable, such as MY_API_KEY, and not the key itself.", "yellow")
    return {"api_key_env": name}


def _ask_for_model(served: Sequence[str]) -> str:
    if not served:
        return _ask("The model's name")
    matching = list(served)
    while True:
        shown = matching[:MODELS_SHOWN]
        _print_numbered("Which model?", shown)
        if len(matching) > len(shown):
            _say(f"     and {len(matching) - len(shown):,} more")
        given = _ask("A number, a name or a part of one", "1" if len(shown) == 1 else None)
        if given.isdecimal() and 1 <= int(given) <= len(shown):
            return shown[int(given) - 1]
        if given in served:
            return given
        if found := [name for name in served if given.casefold() in name.casefold()]:
            matching = found
        elif click.confirm(visible(f"{given} is not listed. Use it all the same?")):
            return given


def _pick(question: str, options: Sequence[str]) -> int:
    """Return the index of the option that the user picks."""
    _print_numbered(question, options)
    return int(click.prompt("Number", 1, type=click.IntRange(1, len(options)))) - 1


def _print_numbered(question: str, options: Sequence[str]) -> None:
    click.secho(f"\n{question}", bold=True)
    for number, option in enumerate(options, 1):
        _say(f"{number:>3}. {option}")


def _ask(question: str, default: str | None = None, *, hidden: bool = False) -> str:
    while not (answer := str(click.prompt(question, default, hide_input=hidden)).strip()):
        pass
    return answer


def _show_retry(event: Event) -> None:
    if isinstance(event, Notice):
        _say(event.text, "yellow")


def _say(text: str, colour: str | None = None) -> None:
    click.secho(visible(text), fg=colour)
