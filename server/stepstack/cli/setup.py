"""The commands about the set-up."""

from collections.abc import Callable, Iterator
from dataclasses import asdict

import click
from rich.text import Text

from stepstack import __version__
from stepstack.app import trust as stored_trust
from stepstack.app.settings import config_file
from stepstack.cli.shell import Shell, project_command
from stepstack.core.errors import StepstackError
from stepstack.core.findings import SetupNote
from stepstack.core.phrases import counted

MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "error": ("✗", "red")}


@project_command("doctor")
def doctor(shell: Shell) -> int:
    """Say which endpoint, model, interpreter and checks were found, and how to mend the rest."""
    notes = list(_examine(shell))
    if shell.json:
        shell.print_json({"version": __version__, "notes": [asdict(note) for note in notes]})
    else:
        for note in notes:
            topic = (f" {note.topic.capitalize():<12} ", "bold")
            shell.out.print(Text.assemble(MARKS[note.state], topic, note.found))
            if note.cure:
                shell.out.print(f"{'':<15}{note.cure}")
    return 1 if any(note.state == "error" for note in notes) else 0


def _examine(shell: Shell) -> Iterator[SetupNote]:
    project = shell.project
    file = config_file(project.settings.folders)
    yield SetupNote("stepstack", "ok", __version__)
    yield SetupNote("settings", "ok", f"{file}{'' if file.exists() else ' (not there yet)'}")

    def files() -> list[SetupNote]:
        count = counted(len(project.workspace.snapshot().paths), "file")
        return [SetupNote("project", "ok", f"{project.root}, {count}")]

    parts: dict[str, Callable[[], list[SetupNote]]] = {
        "project": files,
        "model": lambda: project.model.describe(),
        "sandbox": lambda: project.sandbox.describe(),
        "checks": lambda: project.checker.describe(project.workspace.snapshot()),
    }
    for topic, describe in parts.items():
        try:
            yield from describe()
        except StepstackError as error:
            yield SetupNote(topic, "error", str(error))


@project_command("trust")
@click.option("--revoke", is_flag=True, help="Forget the trust, so that editors ask again.")
def trust(shell: Shell, revoke: bool) -> int:
    """Let editors run this folder's tests and tools."""
    project = shell.project
    if revoke:
        stored_trust.forget(project.state_folder)
    else:
        project.trust()
    commands = [] if revoke else project.commands()
    if shell.json:
        shell.print_json({"root": str(project.root), "trusted": not revoke, "commands": commands})
    else:
        shell.out.print(f"{project.root} is {'no longer ' if revoke else ''}trusted.")
        for command in commands:
            shell.out.print(f"  {command}")
    return 0
