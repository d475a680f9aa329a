"""Runs the script writer as a run of the project, with its budget, journal and delivery."""

import secrets
import time
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from stepstack.app.job import ScriptJob
from stepstack.app.requests import checked_text
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import DeliveryError, InvalidReply, StaleDelivery, UsageError
from stepstack.core.events import Front
from stepstack.core.findings import Finding
from stepstack.core.runs import Request, RunReport
from stepstack.core.stops import RunStopped
from stepstack.engine.delivery import write_to_user
from stepstack.engine.run import Run, RunOptions
from stepstack.journal.records import RunRecord
from stepstack.scripts.write.replaced_files import keep_copy
from stepstack.scripts.write.report import ScriptReport
from stepstack.scripts.write.script_request import ScriptRequest
from stepstack.workspace.delivery.modes import set_executable
from stepstack.workspace.snapshot import Snapshot

if TYPE_CHECKING:
    from stepstack.app.project import Project


@dataclass(frozen=True)
class Destination:
    """Where a script is to be saved."""

    file: Path
    path: str = ""
    """Its path in the project, or "" if it is outside."""
    tree: Snapshot | None = None
    """The project as it was at the start, so that a later edit of the file is noticed."""


@dataclass(frozen=True)
class ScriptResult:
    script: ScriptReport
    saved: bool = False
    replaced: Path | None = None
    """A copy of the file that the script replaced."""
    problem: str = ""
    """Why a usable script was not saved."""


def destination_of(project: "Project", output: Path) -> Destination:
    """Check a path for a script, which is relative to the project or absolute."""
    file = (project.root / output).resolve()
    if file.is_dir():
        raise UsageError(f"{output} is a folder. Name a file for the script.")
    if not file.is_relative_to(project.root):
        return Destination(file)
    tree = project.workspace.snapshot()
    try:
        path = tree.resolve(file.relative_to(project.root).as_posix())
    except InvalidReply as error:
        raise UsageError(str(error)) from error
    tree.read(path)  # This pins the file's present bytes in the snapshot.
    return Destination(project.root / path, path, tree)


def write_script(
    project: "Project",
    request: ScriptRequest,
    destination: Destination | None,
    front: Front,
    cancel: CancelToken,
    run_id: str | None = None,
) -> tuple[RunReport, ScriptResult]:
    """Write a script and save it if it is usable. An error is journalled, and then raised."""
    request = replace(request, text=checked_text(request.text))
    if not request.text:
        raise UsageError("Say what the script should do.")
    if destination:
        request = replace(request, output=destination.path or destination.file.name)
    project.configure()
    project.model.warm()
    services, results = project.services, list[ScriptResult]()

    def task(record: RunRecord, front: Front, cancel: CancelToken) -> str:
        run = Run(services, record, RunOptions(), front, cancel)
        result = ScriptResult(_write(project, run, request))
        if destination and result.script.usable:
            result = _save(project, run, destination, result.script)
        results.append(result)
        record.seconds = run.budget.seconds
        if result.problem:
            raise RunStopped("conflict", result.problem)
        if not result.script.usable:
            raise RunStopped("checks", result.script.reason)
        return result.script.reason

    record = RunRecord(run_id or secrets.token_hex(4), Request(request.text), time.time())
    # The default budget grows with the approved steps, and the user has approved each sample.
    record.kind, record.approved_steps = "script", request.samples
    project.recover()
    claim = services.journal.claim(record.id)
    assert claim is not None
    services.journal.prune()
    services.journal.save_run(record)
    services.transcript_of(record).add_message(record.request)
    report = ScriptJob(services, record, claim, task).execute_until(cancel, front)
    return report, results[0]


def check_script(project: "Project", path: str) -> list[Finding]:
    """Check a script, given relative to the project or absolute. It is not run."""
    from stepstack.scripts.check.script_checker import check_named_script

    return check_named_script(project.workspace.snapshot(), path)


def _write(project: "Project", run: Run, request: ScriptRequest) -> ScriptReport:
    from stepstack.engine.model_calls import call_without_step
    from stepstack.scripts.write.script_writer import ScriptWriter

    ask, tree = partial(call_without_step, run), run.work.tree
    writer = ScriptWriter(request, tree, run.settings, project.sandbox, ask, run.emit, run.cancel)
    return replace(writer.write(), calls=run.record.calls, usage=run.record.usage)


def _save(
    project: "Project", run: Run, destination: Destination, script: ScriptReport
) -> ScriptResult:
    file, path, tree = destination.file, destination.path, destination.tree
    data = script.script.encode("utf-8", "replace")
    try:
        replaces = file.is_file() and file.read_bytes() != data
        copy = keep_copy(file, project.state_folder / "replaced") if replaces else None
        if tree is None:
            # Deliveries, and so undo, reach only the project's own files.
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(data)
            set_executable(file, True)
        else:
            write_to_user(run, tree.changes_to({path: data}, {path: True}))
    except (StaleDelivery, DeliveryError) as error:
        return ScriptResult(script, problem=str(error))
    except OSError as error:
        return ScriptResult(
            script, problem=f"Cannot write {file}: {error.strerror}. Choose another."
        )
    return ScriptResult(script, saved=True, replaced=copy)
