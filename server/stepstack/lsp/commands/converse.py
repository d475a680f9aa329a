"""The commands of a chat: `chat`, `ask`, `conversation` and `conversations`."""

from dataclasses import replace

from stepstack.app.conversations import runs_in
from stepstack.app.job import Job
from stepstack.core.errors import UsageError
from stepstack.core.runs import Mode
from stepstack.lsp.chat.messages import item_json
from stepstack.lsp.chat.pages import NEW
from stepstack.lsp.commands.build_request import request_for, request_text
from stepstack.lsp.commands.choose_run import folder_for, named_chat, named_folder
from stepstack.lsp.commands.command_arguments import CommandArguments
from stepstack.lsp.commands.start_run import execute_job, prepare
from stepstack.lsp.editor.folders import WorkspaceFolder
from stepstack.lsp.session import Session
from stepstack.lsp.tasks import questions
from stepstack.lsp.tasks.status import current_status


def chat(session: Session, arguments: CommandArguments) -> object:
    folder, named = _conversation(session, arguments, latest=not arguments.new)
    return _say(session, folder, named, arguments, "chat")


def ask(session: Session, arguments: CommandArguments) -> object:
    folder, named = _conversation(session, arguments, latest=False)
    return _say(session, folder, named, arguments, "ask")


def conversation(session: Session, arguments: CommandArguments) -> object:
    folder, named = _conversation(session, arguments, latest=True)
    if named is None:
        return None
    project, plugin = folder.project, session.editor.options.plugin
    with project.transcripts.unchanging() as sequence:
        items = project.transcript(named)
    reports = [*filter(None, map(project.report, dict.fromkeys(item.run for item in items)))]
    return {
        "conversation": named,
        "root": folder.editor_root,
        "sequence": sequence,
        "items": [item_json(item, plugin=plugin) for item in items],
        "runs": [
            current_status(
                session, folder, each, changes=bool(each.proposed or each is reports[-1])
            )
            for each in reports
        ],
    }


def conversations(session: Session, arguments: CommandArguments) -> object:
    named, limit = named_folder(session, arguments), max(arguments.limit, 0)
    found = [
        (folder, summary)
        for folder in ([named] if named else session.folders.all())
        for summary in folder.project.conversations(limit)
    ]
    return [
        {
            "conversation": summary.conversation,
            "root": folder.editor_root,
            "title": summary.title,
            "updated": summary.updated,
            "status": current_status(session, folder, summary.latest, changes=False),
        }
        for folder, summary in sorted(found, key=lambda each: -each[1].updated)[:limit]
    ]


def _conversation(
    session: Session, arguments: CommandArguments, *, latest: bool
) -> tuple[WorkspaceFolder, str | None]:
    """Return the named conversation, or else the latest one if that is wanted and there is one."""
    if (page := named_chat(session, arguments)) and not arguments.conversation:
        return page.folder, None if arguments.new or page.conversation == NEW else page.conversation
    if arguments.conversation and not arguments.new:
        for folder in filter(None, [named_folder(session, arguments), *session.folders.all()]):
            if folder.project.services.journal.transcripts.runs(arguments.conversation):
                return folder, arguments.conversation
        raise UsageError(
            f"No open folder has a conversation {arguments.conversation}. "
            "stepstack.conversations lists them."
        )
    folder = folder_for(session, arguments)
    newest = folder.project.conversations(1) if latest else []
    return folder, newest[0].conversation if newest else None


def _say(
    session: Session,
    folder: WorkspaceFolder,
    named: str | None,
    arguments: CommandArguments,
    mode: Mode,
) -> object:
    """Send the request, or the draft in the conversation's document, and show the conversation."""
    if (words := request_text(session, arguments)) is None:
        return {"run": None, "conversation": named}
    page, run = named_chat(session, arguments), None
    if page and not (words or arguments.new):
        with page.sending() as draft:
            run, named = _send(session, folder, named, replace(arguments, uri=None), draft, mode)
    elif words:
        run, named = _send(session, folder, named, arguments, words, mode)
    if page and page.conversation == (named or NEW):
        page.refresh()
    elif page or not (run and session.editor.options.plugin):
        session.chats.of(folder, named).show()
    return {"run": run, "conversation": named}


def _send(
    session: Session,
    folder: WorkspaceFolder,
    named: str | None,
    arguments: CommandArguments,
    words: str,
    mode: Mode,
) -> tuple[str, str]:
    """Return the run that gets the words, and its conversation."""
    if named and (answered := _answer(session, folder, named, words)):
        return answered, named
    prepare(session, folder)
    request = request_for(session, folder, arguments, words, plan_only=False)
    started = folder.project.say(named, replace(request, mode=mode))
    if isinstance(started, Job):
        if ending := session.tasks.get(started.run):
            ending.finished.wait()  # Its job is over, or this one could not have claimed the run.
        execute_job(session, folder, started, words)
    return started.run, started.conversation


def _answer(session: Session, folder: WorkspaceFolder, named: str, words: str) -> str | None:
    """Take the words as the answer to the conversation's open question, if they can be one."""
    for record in runs_in(folder.project.services.journal, named):
        task = session.tasks.get(record.id)
        if task and (asking := task.asking) and questions.is_answer(asking.question, words):
            questions.answer(asking, words)
            return task.id
    return None
