"""Which folders an editor may run commands in. The answer is kept outside the project."""

import json
from collections.abc import Sequence
from pathlib import Path

from stepstack.core.runs import Question

TRUST_FORMAT = 1
TRUST, DISTRUST = "Trust", "Not now"


def question_for(root: Path, state: Path, commands: Sequence[str]) -> Question | None:
    """None while the folder is trusted with these commands."""
    trusted = _trusted_commands(state)
    if trusted is not None and set(commands) <= trusted:
        return None
    opening = "Trust" if trusted is None else "The project's commands changed. Still trust"
    will_run = f" It will run: {'; '.join(commands)}" if commands else ""
    return Question(
        f"{opening} {root.name}? Stepstack runs this folder's tests and tools.{will_run}",
        (TRUST, DISTRUST),
        "trust",
    )


def remember(root: Path, state: Path, commands: Sequence[str]) -> None:
    state.mkdir(parents=True, exist_ok=True)
    stored = {"version": TRUST_FORMAT, "root": str(root), "commands": list(commands)}
    (state / "trust.json").write_text(json.dumps(stored), encoding="utf-8")


def forget(state: Path) -> None:
    (state / "trust.json").unlink(missing_ok=True)


def _trusted_commands(state: Path) -> set[str] | None:
    try:
        stored = json.loads((state / "trust.json").read_bytes())
        return set(stored["commands"]) if stored["version"] == TRUST_FORMAT else None
    except (OSError, ValueError, KeyError, TypeError):
        return None
