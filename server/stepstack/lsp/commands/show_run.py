"""The commands that only look at runs: `status`, `runs` and `show`."""

from stepstack.lsp.commands.choose_run import folder_for, named_folder, named_run, stored_run
from stepstack.lsp.commands.command_arguments import CommandArguments
from stepstack.lsp.editor.folders import WorkspaceFolder
from stepstack.lsp.editor.generated_documents import generated_path
from stepstack.lsp.session import Session
from stepstack.lsp.tasks.status import report_of, status_of
from stepstack.lsp.tasks.task import Task


def status(session: Session, arguments: CommandArguments) -> object:
    if run := named_run(arguments):
        task = session.tasks.get(run)
        folder, report = (task.folder, report_of(task)) if task else stored_run(session, arguments)
        return status_of(folder, report, task)
    folder = folder_for(session, arguments)
    task = next(iter(_tasks(session, [folder])), None)
    stored = folder.project.report(None)
    # A run from a terminal may be newer than anything that this server started.
    if task and (
        task.live or not stored or stored.started <= task.started or stored.run == task.id
    ):
        return status_of(folder, report_of(task), task)
    return stored and status_of(folder, stored, None)


def runs(session: Session, arguments: CommandArguments) -> object:
    named = named_folder(session, arguments)
    folders = [named] if named else session.folders.all()
    limit = max(arguments.limit, 0)
    found = {
        report.run: status_of(folder, report, None, changes=False)
        for folder in folders
        for report in folder.project.reports(limit)
    }
    for task in _tasks(session, folders):
        found[task.id] = status_of(task.folder, report_of(task), task, changes=False)
    return sorted(found.values(), key=lambda each: each["started"], reverse=True)[:limit]


def show(session: Session, arguments: CommandArguments) -> object:
    folder, report = stored_run(session, arguments)
    path = generated_path(folder, "run", report.run)
    session.generated.write(path, folder.project.show_document(report.run))
    if arguments.open:
        session.editor.show(path, focus=True)
    return {"run": report.run, "uri": path.as_uri()}


def _tasks(session: Session, folders: list[WorkspaceFolder]) -> list[Task]:
    return [
        each for each in session.tasks.newest_first() if each.folder in folders and not each.quiet
    ]
