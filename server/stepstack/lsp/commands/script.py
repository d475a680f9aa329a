"""`stepstack.script`."""

from dataclasses import replace
from pathlib import Path

from stepstack.app.script import write_script
from stepstack.core.changes import FileChange
from stepstack.core.errors import DeliveryError, StaleDelivery, UsageError
from stepstack.core.runs import RunReport
from stepstack.lsp.commands.build_request import request_text
from stepstack.lsp.commands.choose_run import folder_for
from stepstack.lsp.commands.command_arguments import CommandArguments
from stepstack.lsp.commands.start_run import prepare
from stepstack.lsp.editor.folders import WorkspaceFolder
from stepstack.lsp.editor.generated_documents import generated_path
from stepstack.lsp.editor.open_documents import real_path
from stepstack.lsp.session import Session
from stepstack.lsp.tasks.editor_front import EditorFront
from stepstack.lsp.tasks.launch import launch
from stepstack.lsp.tasks.task import Task


def script(session: Session, arguments: CommandArguments) -> object:
    folder = folder_for(session, arguments)
    if (words := request_text(session, arguments)) is None:
        return {"run": None}
    if not words.strip():
        raise UsageError("Say what the script should do.")
    prepare(session, folder)
    target = _target(folder, arguments.output) if arguments.output else None
    task = Task(folder, "script", words)
    return launch(session, task, lambda front: _write(session, task, front, target))


def _target(folder: WorkspaceFolder, output: str) -> FileChange:
    """The file as it is now, so that typing during the trial is noticed and not overwritten."""
    path = real_path(output) if output.startswith("file:") else Path(folder.root, output).resolve()
    name = folder.relative(path) if path and not path.is_dir() else None
    if name is None:
        raise UsageError(f"`output` must be a file inside {folder.editor_root}.")
    tree = folder.project.workspace.snapshot()
    name = tree.resolve(name)
    return FileChange(name, tree.read(name), None)


def _write(
    session: Session, task: Task, front: EditorFront, target: FileChange | None
) -> RunReport:
    front.require_trust()
    folder, output = task.folder, target.path if target else None
    written = write_script(
        folder.project, task.request, output=output, cancel=task.token, emit=front.emit
    )
    report = RunReport(
        task.id,
        task.request,
        "done" if written.usable else "failed",
        written.reason,
        findings=written.findings,
        confined=written.confined,
        calls=written.calls,
        usage=written.usage,
    )
    if target and written.usable:
        report = _deliver(front, report, replace(target, after=written.script.encode()))
    uri = folder.uri_of(report.changed[0]) if report.changed else None
    if written.script and uri is None:
        page = generated_path(
            folder, "script", task.id, "py" if written.language == "python" else "sh"
        )
        session.generated.write(page, written.script)
        session.editor.show(page, focus=False)
        uri = page.as_uri()
    task.script = {**written.to_json(), "uri": uri}
    return report


def _deliver(front: EditorFront, report: RunReport, change: FileChange) -> RunReport:
    try:
        front.deliver([change], "Stepstack: script")
    except (StaleDelivery, DeliveryError):
        note = f"{change.path} could not be changed, so the script is opened instead."
        return replace(report, reason=f"{report.reason} {note}")
    return replace(report, changed=(change.path,), delivered=(change,))
