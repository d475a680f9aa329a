"""`stepstack.script`."""

from dataclasses import replace
from pathlib import Path

from stepstack.app.script import write_script
from stepstack.core.changes import FileChange
from stepstack.core.errors import DeliveryError, StaleDelivery, UsageError
from stepstack.core.runs import RunReport
from stepstack.lsp.commands.arguments import Arguments
from stepstack.lsp.commands.requests import words_for
from stepstack.lsp.commands.targets import folder_for
from stepstack.lsp.commands.work import prepare
from stepstack.lsp.documents import real_path
from stepstack.lsp.folders import Folder
from stepstack.lsp.front import EditorFront
from stepstack.lsp.launch import launch
from stepstack.lsp.pages import page_path
from stepstack.lsp.session import Session
from stepstack.lsp.tasks import Task


def script(session: Session, arguments: Arguments) -> object:
    folder = folder_for(session, arguments)
    if (words := words_for(session, arguments)) is None:
        return {"run": None}
    if not words.strip():
        raise UsageError("Say what the script should do.")
    prepare(session, folder)
    target = _target(folder, arguments.output) if arguments.output else None
    task = Task(folder, "script", words)
    return launch(session, task, lambda front: _write(session, task, front, target))


def _target(folder: Folder, output: str) -> FileChange:
    """The file as it is now, so that typing during the trial is noticed and not overwritten."""
    path = real_path(output) if output.startswith("file:") else Path(folder.root, output).resolve()
    name = folder.relative(path) if path and not path.is_dir() else None
    if name is None:
        raise UsageError(f"`output` must be a file inside {folder.spelling}.")
    tree = folder.project.workspace.snapshot()
    name = tree.resolve(name)
    return FileChange(name, tree.read(name), None)


def _write(
    session: Session, task: Task, front: EditorFront, target: FileChange | None
) -> RunReport:
    front.require_trust()
    written = write_script(
        task.folder.project,
        task.request,
        output=target.path if target else None,
        cancel=task.token,
        emit=front.emit,
    )
    result = written.to_json()
    failed = result["outcome"] == "failed" or not result["script"]
    report = RunReport(
        task.id,
        task.request,
        "failed" if failed else "done",
        result["reason"],
        findings=written.findings,
    )
    uri = None
    if target and not failed:
        change = replace(target, after=result["script"].encode())
        try:
            if change.before != change.after:
                front.deliver([change], "Stepstack: script")
            uri = task.folder.uri_of(change.path)
            report = replace(report, changed=(change.path,), delivered=(change,))
        except (StaleDelivery, DeliveryError):
            reason = f"{report.reason} {change.path} could not be changed, so it is opened instead."
            report = replace(report, reason=reason)
    if result["script"] and uri is None:
        path = page_path(
            task.folder, "script", task.id, "py" if result["language"] == "python" else "sh"
        )
        session.pages.write(path, result["script"])
        session.editor.show(path, focus=False)
        uri = path.as_uri()
    task.script = {**result, "uri": uri}
    return report
