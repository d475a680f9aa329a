"""The commands that check and change the set-up: `doctor` and `trust`."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import click
from rich.text import Text

from stepstack import __version__
from stepstack.app import trust as stored_trust
from stepstack.app.settings import config_file
from stepstack.cli.terminal import Terminal, project_command
from stepstack.core.errors import StepstackError
from stepstack.core.findings import SetupNote
from stepstack.core.phrases import counted
from stepstack.tools.mcp.consent import Consent

MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "error": ("✗", "red")}


@project_command("doctor")
def doctor(terminal: Terminal) -> int:
    """Say which endpoint, model, interpreter and checks were found, and how to fix the rest."""
    placed = terminal.project.settings.with_places
    notes = [replace(note, fix=placed(note.fix)) for note in _examine(terminal)]
    if terminal.json:
        lines = [
            {"topic": n.topic, "state": n.state, "found": n.found, "cure": n.fix} for n in notes
        ]
        terminal.print_json({"version": __version__, "notes": lines})
    else:
        for note in notes:
            topic = (f" {note.topic[0].upper() + note.topic[1:]:<12} ", "bold")
            terminal.out.print(Text.assemble(MARKS[note.state], topic, note.found))
            if note.fix:
                terminal.out.print(f"{'':<15}{note.fix}")
    return 1 if any(note.state == "error" for note in notes) else 0


def _examine(terminal: Terminal) -> Iterator[SetupNote]:
    project = terminal.project
    file = config_file(project.settings.folders)
    yield SetupNote("stepstack", "ok", __version__)
    yield SetupNote("settings", "ok", f"{file}{'' if file.exists() else ' (not there yet)'}")

    def files() -> list[SetupNote]:
        count = counted(len(project.workspace.snapshot().paths), "file")
        return [SetupNote("project", "ok", f"{project.root}, {count}")]

    def mcp_servers() -> list[SetupNote]:
        problems: list[str] = []
        working = [*project.services.mcp_servers(problems.append).describe(terminal.cancel)]
        return working + [SetupNote("MCP", "warning", problem) for problem in problems]

    parts: dict[str, Callable[[], list[SetupNote]]] = {
        "project": files,
        "model": lambda: project.model.describe(),
        "sandbox": lambda: project.sandbox.describe(),
        "checks": lambda: project.checker.describe(project.workspace.snapshot()),
        "MCP": mcp_servers,
    }
    for topic, describe in parts.items():
        try:
            yield from describe()
        except StepstackError as error:
            yield SetupNote(topic, "error", str(error))


@project_command("trust")
@click.option("--revoke", is_flag=True, help="Forget the trust, and all consent to MCP servers.")
def trust(terminal: Terminal, revoke: bool) -> int:
    """Let editors run this folder's tests and tools."""
    project = terminal.project
    if revoke:
        stored_trust.forget(project.state_folder)
        Consent(project.state_folder).forget()
    else:
        project.trust()
    commands = [] if revoke else project.commands()
    if terminal.json:
        terminal.print_json(
            {"root": str(project.root), "trusted": not revoke, "commands": commands}
        )
    else:
        terminal.out.print(f"{project.root} is {'no longer ' if revoke else ''}trusted.")
        for command in commands:
            terminal.out.print(f"  {command}")
    return 0
