"""Lists a project's conversations as sessions, wherever they were begun."""

from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from acp import schema

from stepstack.acp import saved_sessions
from stepstack.acp.saved_sessions import SavedSession
from stepstack.app.project import Project
from stepstack.core.errors import StepstackError

MOST_LISTED = 200


def list_sessions(folder: Path | None) -> list[schema.SessionInfo]:
    """Return the sessions of the folder, or of every folder that has had one, the latest first."""
    saved = [each for each in saved_sessions.every_session() if each.conversation]
    ids = {each.conversation: each.id for each in saved}
    folders = [folder] if folder else [Path(each.folder) for each in saved]
    found = []
    for root in {each.resolve(): each for each in folders}.values():
        with suppress(StepstackError), closing(Project(root)) as project:
            found += [
                schema.SessionInfo(
                    session_id=ids.get(each.conversation, each.conversation),
                    cwd=str(root),
                    title=each.title,
                    updated_at=datetime.fromtimestamp(each.updated, UTC).isoformat(),
                )
                for each in project.conversations(MOST_LISTED)
            ]
    return sorted(found, key=lambda session: session.updated_at or "", reverse=True)


def find_session(session: str, folder: Path) -> SavedSession | None:
    """Return the folder's session with this id. The id of a conversation serves as one too."""
    if saved := saved_sessions.find(session):
        return saved if Path(saved.folder).resolve() == folder.resolve() else None
    with closing(Project(folder)) as project:
        report = project.report(session) if session.isalnum() else None
    is_conversation = report and report.conversation == session
    return SavedSession(session, str(folder), conversation=session) if is_conversation else None
