"""Decides which folder and which run a command acts on."""

from stepstack.core.errors import UsageError
from stepstack.core.runs import RunReport
from stepstack.lsp.chat.pages import ChatPage
from stepstack.lsp.commands.command_arguments import CommandArguments
from stepstack.lsp.editor.folders import WorkspaceFolder
from stepstack.lsp.editor.generated_documents import generated_path, identify_generated
from stepstack.lsp.session import Session
from stepstack.lsp.tasks.task import Task
from stepstack.lsp.uris import real_path

_RECENT_RUNS = 20


def named_folder(session: Session, arguments: CommandArguments) -> WorkspaceFolder | None:
    path = real_path(arguments.uri or "")
    if not (arguments.uri and path):
        return None
    if chat := named_chat(session, arguments):
        return chat.folder
    if page := identify_generated(path):
        return _holder(session, page[1], None)[0]
    return session.folders.of(arguments.uri, path)


def named_chat(session: Session, arguments: CommandArguments) -> ChatPage | None:
    """Return the conversation's document that `uri` names, if it names one."""
    path = real_path(arguments.uri or "")
    page = identify_generated(path) if path else None
    if not page or page[0] != "chat":
        return None
    for folder in session.folders.all():
        if generated_path(folder, *page) == path:
            return session.chats.of(folder, page[1])
    raise UsageError("The folder of this conversation is not open. Open it, and try again.")


def folder_for(session: Session, arguments: CommandArguments) -> WorkspaceFolder:
    documents = [each for each in session.documents.recent() if not identify_generated(each.path)]
    return named_folder(session, arguments) or session.folders.current(documents)


def named_run(arguments: CommandArguments) -> str | None:
    """Return the run that was given by id, or else the one whose document `uri` names."""
    path = real_path(arguments.uri or "")
    page = identify_generated(path) if path else None
    return arguments.run or (page[1] if page and page[0] in ("plan", "run") else None)


def stored_run(session: Session, arguments: CommandArguments) -> tuple[WorkspaceFolder, RunReport]:
    """Return the named run, or else the latest one that did not write a script."""
    if run := named_run(arguments):
        if (task := session.tasks.get(run)) and task.kind == "check":
            raise UsageError(f"{run} is a {task.kind}, and this command is for runs.")
        return _holder(session, run, named_folder(session, arguments))
    folder = folder_for(session, arguments)
    if report := folder.project.report(None):
        return folder, report
    raise UsageError("There is no run yet. Start one with stepstack.run.")


def idle_run(session: Session, arguments: CommandArguments) -> tuple[WorkspaceFolder, RunReport]:
    folder, report = stored_run(session, arguments)
    session.tasks.require_idle(report.run)
    return folder, report


def run_with_change(
    session: Session, arguments: CommandArguments, *, dropping: bool = False
) -> tuple[WorkspaceFolder, RunReport]:
    """Return the run whose change is to be accepted, revised or (`dropping`) rejected.

    A paused plan has undelivered steps too, but "the change" is the one that waits for review.
    """
    folder, report = stored_run(session, arguments)
    if not arguments.run and report.waiting_for != "review":
        recent = folder.project.reports(_RECENT_RUNS)
        waiting = next((each for each in recent if each.waiting_for == "review"), None)
        if waiting and waiting is recent[0]:
            report = waiting
        elif waiting and dropping:
            raise UsageError(
                f"The change that waits is from run {waiting.run}, which is not the latest. "
                "Give the run to reject as `run`."
            )
    session.tasks.require_idle(report.run)
    return folder, report


def live_tasks(session: Session, arguments: CommandArguments) -> list[Task]:
    """Return the running tasks: that of the given document, then its folder's, newest first."""
    live = [task for task in session.tasks.live() if not task.quiet]
    if arguments.run:
        return [task for task in live if task.id == arguments.run]
    run, folder = named_run(arguments), named_folder(session, arguments)
    return sorted(live, key=lambda task: (task.id != run, task.folder is not folder))


def _holder(
    session: Session, run: str, first: WorkspaceFolder | None
) -> tuple[WorkspaceFolder, RunReport]:
    task = session.tasks.get(run)
    for folder in filter(None, [task.folder if task else None, first, *session.folders.all()]):
        if report := folder.project.report(run):
            return folder, report
    raise UsageError(f"No open folder has a run {run}. stepstack.runs lists the runs.")
