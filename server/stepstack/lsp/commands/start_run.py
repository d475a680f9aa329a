"""The commands that start, continue or undo a run."""

from dataclasses import replace
from typing import TYPE_CHECKING

from stepstack.core.errors import StepstackError
from stepstack.core.runs import RunReport
from stepstack.lsp.commands.build_request import request_for, request_text
from stepstack.lsp.commands.choose_run import (
    folder_for,
    idle_run,
    named_run,
    run_with_change,
    stored_run,
)
from stepstack.lsp.commands.command_arguments import CommandArguments
from stepstack.lsp.editor.folders import WorkspaceFolder
from stepstack.lsp.editor.generated_documents import generated_path
from stepstack.lsp.session import Session
from stepstack.lsp.tasks.editor_front import EditorFront
from stepstack.lsp.tasks.launch import launch
from stepstack.lsp.tasks.task import Task

if TYPE_CHECKING:
    from stepstack.app.job import Job


def run(session: Session, arguments: CommandArguments, *, plan_only: bool = False) -> object:
    folder = folder_for(session, arguments)
    if (words := request_text(session, arguments)) is None:
        return {"run": None}
    prepare(session, folder)
    request = request_for(session, folder, arguments, words, plan_only=plan_only)
    return execute_job(session, folder, folder.project.start(request), words or "Run the plan")


def plan(session: Session, arguments: CommandArguments) -> object:
    return run(session, arguments, plan_only=True)


def resume(session: Session, arguments: CommandArguments, *, steps: int | None = None) -> object:
    folder, report = idle_run(session, arguments)
    prepare(session, folder)
    page = generated_path(folder, "plan", report.run)
    edited = session.generated.edited_plan(page)
    job = folder.project.resume(report.run, one_step=steps is not None, plan=edited)
    if edited is not None:
        session.generated.mark_plan_read(page, edited)
    return execute_job(session, folder, job, report.request, steps or 1)


def step(session: Session, arguments: CommandArguments) -> object:
    return resume(session, arguments, steps=arguments.steps)


def revise(session: Session, arguments: CommandArguments) -> object:
    folder, report = stored_run(session, arguments)
    if report.status == "running":
        if (words := request_text(session, arguments)) is None:
            return {"run": None}
        if sent := folder.project.send(report.run, words):
            session.editor.tell(sent.reason)
            return {"run": sent.run}
        arguments = replace(arguments, request=words)
    folder, report = run_with_change(session, arguments)
    if (words := request_text(session, arguments)) is None:
        return {"run": None}
    prepare(session, folder)
    waited = session.editor.options.review or report.waiting_for == "review"
    review = waited if arguments.review is None else arguments.review
    job = folder.project.revise(report.run, words, review=review)
    session.proposals.replace(report.run, {})
    return execute_job(session, folder, job, words)


def undo(session: Session, arguments: CommandArguments) -> object:
    folder, run = _delivering_run(session, arguments)
    job = folder.project.undo(run)
    return launch(session, Task(folder, "run", "Undo", job.run), job.execute)


def commit(session: Session, arguments: CommandArguments) -> object:
    folder, run = _delivering_run(session, arguments)
    prepare(session, folder)
    job = folder.project.commit(run, arguments.message)
    return execute_job(session, folder, job, "Commit")


def prepare(session: Session, folder: WorkspaceFolder) -> None:
    """Reload the settings, cancel automatic checks and wait for pending keystrokes."""
    folder.configure()
    for task in session.tasks.live():
        if task.quiet and task.folder is folder:
            task.cancel()
    session.documents.wait_for_keystrokes()


def _delivering_run(
    session: Session, arguments: CommandArguments
) -> tuple[WorkspaceFolder, str | None]:
    """Return the named run, or None for the latest delivery, which may be a script's."""
    run = named_run(arguments)
    if run is None and (folder := folder_for(session, arguments)).project.reports(1):
        return folder, None
    return stored_run(session, arguments)[0], run


def execute_job(
    session: Session, folder: WorkspaceFolder, job: "Job", title: str, steps: int = 1
) -> object:
    task = Task(folder, "run", title, job.run, job.cancel, in_chat=job.in_chat)

    def work(front: EditorFront) -> RunReport:
        try:
            front.require_trust(job.recorded(front))
        except StepstackError as error:
            job.cancel(str(error))  # It then only records that it was stopped.
        report = job.execute(front)
        for _ in range(steps - 1):
            if report.waiting_for != "step":
                break
            following = folder.project.resume(job.run, one_step=True)
            task.on_cancel = following.cancel
            if task.token.cancelled:
                following.cancel()
            report = following.execute(front)
        return report

    return launch(session, task, work)
