"""The `stepstack.script` command, which writes a script and delivers or opens it."""

from dataclasses import replace
from pathlib import Path

from stepstack.app.script import Destination, destination_of, write_script
from stepstack.core.errors import UsageError
from stepstack.core.runs import RunReport
from stepstack.lsp.commands.build_request import request_text
from stepstack.lsp.commands.choose_run import folder_for
from stepstack.lsp.commands.command_arguments import CommandArguments
from stepstack.lsp.commands.start_run import prepare
from stepstack.lsp.editor.folders import WorkspaceFolder
from stepstack.lsp.editor.generated_documents import generated_path
from stepstack.lsp.session import Session
from stepstack.lsp.tasks.editor_front import EditorFront
from stepstack.lsp.tasks.launch import launch
from stepstack.lsp.tasks.task import Task
from stepstack.lsp.uris import real_path
from stepstack.scripts.write.script_request import ScriptRequest
from stepstack.workspace.paths import inside


def script(session: Session, arguments: CommandArguments) -> object:
    folder = folder_for(session, arguments)
    if (words := request_text(session, arguments)) is None:
        return {"run": None}
    if not words.strip():
        raise UsageError("Say what the script should do.")
    prepare(session, folder)
    destination = _destination(folder, arguments.output) if arguments.output else None
    task = Task(folder, "script", words)
    return launch(session, task, lambda front: _write(session, task, front, destination))


def _destination(folder: WorkspaceFolder, output: str) -> Destination:
    path = real_path(output) if output.startswith("file:") else _within(folder, output)
    name = folder.relative(path) if path and not path.is_dir() else None
    if name is None:
        raise UsageError(f"`output` must be a file inside {folder.editor_root}.")
    return destination_of(folder.project, Path(name))


def _within(folder: WorkspaceFolder, name: str) -> Path | None:
    path = inside(folder.root, name)
    return None if path is None else folder.root / path


def _write(
    session: Session, task: Task, front: EditorFront, destination: Destination | None
) -> RunReport:
    front.require_trust()
    folder, request = task.folder, ScriptRequest(task.request)
    report, result = write_script(folder.project, request, destination, front, task.token, task.id)
    written = result.script
    report = replace(report, findings=written.findings, confined=written.confined)
    if result.problem and destination:
        note = f"{destination.file.name} could not be changed, so the script is opened instead."
        report = replace(report, status="done", stop_code=None, reason=f"{written.reason} {note}")
    uri = folder.uri_of(destination.path) if destination and result.saved else None
    if written.script and uri is None:
        page = generated_path(
            folder, "script", task.id, "py" if written.language == "python" else "sh"
        )
        session.generated.write(page, written.script)
        session.editor.show(page, focus=False)
        uri = page.as_uri()
    task.script = {**written.to_json(), "uri": uri}
    return report
