"""Handles start-up, settings and workspace folders. Nothing here runs the project's code."""

import gc
from contextlib import suppress

from lsprotocol import types

from stepstack.core.errors import StepstackError
from stepstack.lsp.editor.diagnostics import PROJECT, PROPOSAL
from stepstack.lsp.editor.folders import WorkspaceFolder
from stepstack.lsp.session import Session, in_background
from stepstack.lsp.shutdown import exit_with_editor
from stepstack.lsp.tasks.proposals import mark_proposal

_RECENT_RUNS = 10


def initialize(session: Session, params: types.InitializeParams) -> None:
    _apply_options(session, params.initialization_options)
    uris = [folder.uri for folder in params.workspace_folders or ()]
    for uri in filter(None, uris or [session.connection.workspace.root_uri]):
        session.folders.add(uri)


def initialized(session: Session, _params: types.InitializedParams) -> None:
    if session.connection.process_id:
        in_background(exit_with_editor, session, session.connection.process_id)
    in_background(_preload, session, session.folders.all())


def did_change_configuration(session: Session, params: types.DidChangeConfigurationParams) -> None:
    if isinstance(params.settings, dict) and "stepstack" in params.settings:
        earlier = session.editor.options
        _apply_options(session, params.settings["stepstack"])
        if session.editor.options != earlier:
            in_background(_validate, session)


def did_change_folders(session: Session, params: types.DidChangeWorkspaceFoldersParams) -> None:
    for gone in params.event.removed:
        if folder := session.folders.remove(gone.uri):
            in_background(_drop, session, folder)
    added = [session.folders.add(folder.uri) for folder in params.event.added]
    in_background(_preload, session, [folder for folder in added if folder])


def _apply_options(session: Session, given: object) -> None:
    session.editor.options, problems = session.editor.options.updated(given)
    for problem in problems:
        session.editor.tell(problem, types.MessageType.Warning)


def _preload(session: Session, folders: list[WorkspaceFolder]) -> None:
    """Load and index each project ahead of its first command, and mark changes that wait."""
    for folder in folders:
        # The user has asked for nothing yet. The first command will say what is wrong.
        with suppress(StepstackError):
            for report in folder.project.reports(_RECENT_RUNS):
                if report.waiting_for == "review" and not session.tasks.get(report.run):
                    mark_proposal(session, folder, folder.project.report(report.run) or report)
            folder.project.warm()
    gc.freeze()  # Collecting would walk all that was just imported, and hold up every answer.


def _validate(session: Session) -> None:
    try:
        for folder in session.folders.all():
            folder.configure()
    except StepstackError as error:
        session.editor.tell(str(error), types.MessageType.Warning)


def _drop(session: Session, folder: WorkspaceFolder) -> None:
    for task in session.tasks.live():
        if task.folder is folder:
            task.cancel()
            task.finished.wait()
    for group in (PROJECT, PROPOSAL):
        session.diagnostics.show(folder, group, ())
    folder.close()
