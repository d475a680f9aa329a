"""Which folder and which run a command is about."""

from stepstack.core.errors import UsageError
from stepstack.core.runs import RunReport
from stepstack.lsp.commands.arguments import Arguments
from stepstack.lsp.documents import real_path
from stepstack.lsp.folders import Folder
from stepstack.lsp.pages import page_at
from stepstack.lsp.session import Session
from stepstack.lsp.tasks import Task

_RECENT_RUNS = 20


def named_folder(session: Session, arguments: Arguments) -> Folder | None:
    path = real_path(arguments.uri or "")
    if not (arguments.uri and path):
        return None
    if page := page_at(path):
        return _holder(session, page[1], None)[0]
    return session.folders.of(arguments.uri, path)


def folder_for(session: Session, arguments: Arguments) -> Folder:
    documents = [each for each in session.documents.recent() if not page_at(each.path)]
    return named_folder(session, arguments) or session.folders.current(documents)


def named_run(arguments: Arguments) -> str | None:
    """A command given in a plan's document is about that plan."""
    path = real_path(arguments.uri or "")
    page = page_at(path) if path else None
    return arguments.run or (page[1] if page and page[0] != "script" else None)


def stored_run(session: Session, arguments: Arguments) -> tuple[Folder, RunReport]:
    """A run in the journal, as opposed to a check or a script."""
    if run := named_run(arguments):
        if (task := session.tasks.get(run)) and task.kind != "run":
            raise UsageError(f"{run} is a {task.kind}, and this command is for runs.")
        return _holder(session, run, named_folder(session, arguments))
    folder = folder_for(session, arguments)
    if report := folder.project.report(None):
        return folder, report
    raise UsageError("There is no run yet. Start one with stepstack.run.")


def idle_run(session: Session, arguments: Arguments) -> tuple[Folder, RunReport]:
    folder, report = stored_run(session, arguments)
    session.tasks.require_idle(report.run)
    return folder, report


def run_with_change(
    session: Session, arguments: Arguments, *, dropping: bool = False
) -> tuple[Folder, RunReport]:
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


def live_tasks(session: Session, arguments: Arguments) -> list[Task]:
    """Return the running tasks: that of the given document, then its folder's, newest first."""
    live = [task for task in session.tasks.live() if not task.quiet]
    if arguments.run:
        return [task for task in live if task.id == arguments.run]
    run, folder = named_run(arguments), named_folder(session, arguments)
    return sorted(live, key=lambda task: (task.id != run, task.folder is not folder))


def _holder(session: Session, run: str, first: Folder | None) -> tuple[Folder, RunReport]:
    task = session.tasks.get(run)
    for folder in filter(None, [task.folder if task else None, first, *session.folders.all()]):
        if report := folder.project.report(run):
            return folder, report
    raise UsageError(f"No open folder has a run {run}. stepstack.runs lists the runs.")
