"""Writes transcript items and their updates as the JSON that plugins get."""

from dataclasses import is_dataclass
from typing import Any

from stepstack.core.transcript import Append, Item, OutcomeItem, Put, TranscriptChange, Update


def change_json(root: str, change: TranscriptChange) -> dict[str, Any]:
    """Return the parameters of `stepstack/chatChanged`."""
    return {
        "conversation": change.conversation,
        "root": root,
        "sequence": change.sequence,
        "updates": [*map(_update_json, change.updates)],
    }


def item_json(item: Item, *, plugin: bool) -> dict[str, Any]:
    fields: dict[str, Any] = _plain(item)
    if plugin and isinstance(item, OutcomeItem) and item.fix:
        fields["text"] = item.fix.cause  # The plugin has its own advice, and a button.
    return fields


def _update_json(update: Update) -> dict[str, Any]:
    if isinstance(update, Put):
        return {"item": item_json(update.item, plugin=True)}
    if isinstance(update, Append):
        return {"id": update.id, "append": update.text}
    return {"id": update.id, "removed": True}


def _plain(value: object) -> Any:
    # `asdict` copies every value, which is slow for a plan of hundreds of steps.
    if isinstance(value, tuple):
        return [*map(_plain, value)]
    if is_dataclass(value):
        return {name: _plain(each) for name, each in vars(value).items()}
    return value
