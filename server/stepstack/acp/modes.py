"""A session's modes. Newer editors read them as a configuration option, so both forms are sent."""

from typing import Any

from acp import schema

MODE_OPTION = "mode"
MODES = {
    "review": ("Review", "Shows each change that passed the checks, and waits for you."),
    "auto": ("Accept automatically", "Applies each change as soon as it has passed the checks."),
    "ask": ("Ask only", "Answers questions, and changes nothing."),
}


def mode_state(current: str) -> schema.SessionModeState:
    modes = [schema.SessionMode(id=i, name=name, description=d) for i, (name, d) in MODES.items()]
    return schema.SessionModeState(current_mode_id=current, available_modes=modes)


def config_options(current: str) -> list[Any]:
    options = [
        schema.SessionConfigSelectOption(value=value, name=name, description=description)
        for value, (name, description) in MODES.items()
    ]
    return [
        schema.SessionConfigOptionSelect(
            id=MODE_OPTION, name="Mode", category="mode", current_value=current, options=options
        )
    ]
