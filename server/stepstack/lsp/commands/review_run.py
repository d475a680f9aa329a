"""The commands that decide what becomes of a change: `accept` and `reject`."""

from stepstack.core.errors import UsageError
from stepstack.core.selection import Selection
from stepstack.lsp.commands.choose_run import run_with_change
from stepstack.lsp.commands.command_arguments import CommandArguments
from stepstack.lsp.commands.start_run import execute_job, prepare
from stepstack.lsp.editor.diagnostics import PROPOSAL
from stepstack.lsp.session import Session
from stepstack.lsp.tasks.lines_not_run import mark_lines_not_run
from stepstack.lsp.tasks.progress_reports import notify_plugin
from stepstack.lsp.tasks.proposals import mark_proposal
from stepstack.lsp.tasks.task import Task
from stepstack.lsp.uris import real_path


def accept(session: Session, arguments: CommandArguments) -> object:
    folder, report = run_with_change(session, arguments)
    prepare(session, folder)
    job = folder.project.accept(report.run, arguments.unverified, _selection(arguments))
    return execute_job(session, folder, job, report.request)


def reject(session: Session, arguments: CommandArguments) -> object:
    folder, waiting = run_with_change(session, arguments, dropping=True)
    report = folder.project.reject(waiting.run, _selection(arguments))
    if task := session.tasks.get(report.run):
        task.report = task.stored = report
    mark_proposal(session, folder, report)
    mark_lines_not_run(session, folder, report)
    session.diagnostics.show(folder, PROPOSAL, ())
    notify_plugin(session, Task(folder, "run", report.request, report.run), report)
    if not session.editor.options.plugin:
        session.editor.tell(report.reason)
    return {"run": report.run}


def _selection(arguments: CommandArguments) -> Selection | None:
    if arguments.paths is None and arguments.hunks is None:
        return None
    return Selection([*map(_path, arguments.paths or ())], arguments.hunks or ())


def _path(name: str) -> str:
    if not name.startswith("file:"):
        return name
    if (path := real_path(name)) is None:
        raise UsageError(f"{name} is not the URI of a file. Give a URI or a path in the project.")
    return str(path)
