"""The commands that the user has allowed for good in one project."""

import json
import os
import re
import shlex
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stepstack.sandbox.commands.shell import Words, parse_command, program_name

VERSION = 1

# The arguments of these say what to run or to destroy, so no prefix tells what they will do.
_NO_PREFIX = re.compile(
    r"(ba|z|da|k|fi|c)?sh|pwsh|powershell|cmd|python|py|pypy|node|deno|bun|ruby|perl|php|lua|osascript"
    r"|sudo|doas|su|env|xargs|eval|exec|command|builtin|source|time|timeout|nice|nohup|watch|ssh"
    r"|find|[gm]?awk|sed|rm|mv|cp|dd|ln|tee|chmod|chown|kill|pkill|curl|wget|rsync|tar|docker|trap"
    r"|export|alias|cd|"
)
_HAS_SUBCOMMANDS = re.compile(
    r"git|gh|npm|npx|pnpm|pnpx|yarn|uv|uvx|pip|pipx|pipenv|poetry|pdm|hatch|conda|cargo|go|dotnet"
    r"|mvn|gradle|bundle|brew|apt|apt-get|kubectl"
)
_RUNS_ANOTHER = ("run", "exec", "dlx", "x")
_SUBCOMMAND = re.compile(r"[A-Za-z][\w:.-]*")


@dataclass(frozen=True)
class Approvals:
    file: Path

    def allows(self, command: str, *, network: bool) -> bool:
        """Check whether this command, or a prefix of each of its calls, was allowed for good."""
        stored = self._load()
        if command in stored["network"] or network:
            return command in stored["network"]
        parsed = parse_command(command)
        by_prefix = all(
            shlex.join(prefix_of(call) or call)
            in stored["prefixes" if prefix_of(call) else "exact"]
            for call in parsed.calls
        )
        return command in stored["exact"] or (parsed.is_plain and by_prefix)

    def describe(self, command: str, *, network: bool) -> str:
        """Return what `remember` would allow, for the label of a choice."""
        parsed = parse_command(command)
        if network or not parsed.is_plain or not any(map(prefix_of, parsed.calls)):
            return "this command"
        names = (
            f"{shlex.join(p)} ..." if (p := prefix_of(c)) else shlex.join(c) for c in parsed.calls
        )
        return ", ".join(f"`{name}`" for name in dict.fromkeys(names))

    def remember(self, command: str, *, network: bool) -> None:
        """Allow the command from now on. Consent to the network is for that very command only."""
        stored, parsed = self._load(), parse_command(command)
        if network or not parsed.is_plain:
            stored["network" if network else "exact"].append(command)
        else:
            for call in parsed.calls:
                prefix = prefix_of(call)
                stored["prefixes" if prefix else "exact"].append(shlex.join(prefix or call))
        lists = {name: sorted(set(commands)) for name, commands in stored.items()}
        self.file.parent.mkdir(parents=True, exist_ok=True)
        draft = self.file.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps({"version": VERSION, **lists}, indent=2), encoding="utf-8")
        os.replace(draft, self.file)

    def _load(self) -> dict[str, list[str]]:
        """Read the file. A damaged one allows nothing, so the user is asked again."""
        data: Any = {}
        with suppress(OSError, ValueError, RecursionError):
            data = json.loads(self.file.read_bytes())
        known = data if isinstance(data, dict) and data.get("version") == VERSION else {}
        lists = {name: known.get(name) for name in ("prefixes", "exact", "network")}
        return {
            name: [item for item in items if isinstance(item, str)]
            if isinstance(items, list)
            else []
            for name, items in lists.items()
        }


def prefix_of(call: Words) -> Words:
    """Return the words that say what a call does, such as `npm run build`, or none if all do."""
    name = program_name(call[0]) if call else ""
    if name in ("python", "py") and call[1:2] == ("-m",):
        module = prefix_of(call[2:])
        return (*call[:2], *module) if module else ()
    if _NO_PREFIX.fullmatch(name):
        return ()
    if not _HAS_SUBCOMMANDS.fullmatch(name):
        return call[:1]
    if len(call) < 2 or not _SUBCOMMAND.fullmatch(call[1]):
        return ()
    own = 2 if call[1] in _RUNS_ANOTHER else 1 if name in ("npx", "pnpx", "uvx") else 0
    if not own:
        return call[:2]
    inner = prefix_of(call[own:]) if call[own:] and not call[own].startswith("-") else ()
    return (*call[:own], *inner) if inner else ()
