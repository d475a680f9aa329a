"""Keeps the server's copy of each open file in step with the editor's."""

import time
from contextlib import suppress
from dataclasses import replace
from typing import Any

from lsprotocol import types

from stepstack.core.errors import StepstackError
from stepstack.lsp.delivery.apply_edit import normalised
from stepstack.lsp.editor.diagnostics import PROJECT, SOURCE
from stepstack.lsp.editor.folders import WorkspaceFolder
from stepstack.lsp.editor.generated_documents import identify_generated
from stepstack.lsp.editor.open_documents import Document
from stepstack.lsp.session import Session, in_background
from stepstack.lsp.text.positions import lines_of, replace_range
from stepstack.lsp.uris import real_path
from stepstack.workspace.unsaved import signature_if_saved


def did_open(session: Session, params: types.DidOpenTextDocumentParams) -> None:
    item = params.text_document
    if path := real_path(item.uri):
        language = getattr(item.language_id, "value", item.language_id)
        _store(session, Document(item.uri, path, language, item.version, lines_of(item.text)))
        if (page := identify_generated(path)) and page[0] == "chat":
            in_background(_follow_chat, session, item.uri)


def did_change(session: Session, params: types.DidChangeTextDocumentParams) -> None:
    old = session.documents.get(params.text_document.uri)
    if old is None:
        return
    new = replace(old, version=params.text_document.version, changed_at=time.monotonic())
    with session.documents.changed:
        session.documents.put(new)
        for change in params.content_changes:
            if isinstance(change, types.TextDocumentContentChangePartial):
                lines = replace_range(new.lines, change.range, change.text, session.editor.encoding)
            else:
                lines = lines_of(change.text)
            new = replace(new, lines=lines)
            session.documents.put(new)
        _store(session, new)
    session.diagnostics.marks.follow(old, new)
    session.proposals.follow(old, new)


def did_close(session: Session, params: types.DidCloseTextDocumentParams) -> None:
    if document := session.documents.get(params.text_document.uri):
        with session.documents.changed:
            session.documents.remove(document)
            _update_projects(session, document)


def did_save(session: Session, params: types.DidSaveTextDocumentParams) -> None:
    if (path := real_path(params.text_document.uri)) is None:
        return
    saved = session.documents.at(path)
    if saved and params.text and normalised(params.text) == normalised(saved.text):
        # The saved text corrects any final blank lines that the editor misreported.
        saved = replace(saved, lines=lines_of(params.text))
    if saved:
        _store(session, saved)
    for folder in session.folders.all():
        if folder.relative(path) and session.diagnostics.shown(folder, PROJECT):
            in_background(_check_again, session, folder)
    # The saved file may be one whose options a script passes.
    for document in session.documents.recent():
        session.script_checks.schedule(document)


def did_report(session: Session, params: dict[str, Any]) -> None:
    """Store the diagnostics of other tools, which a plugin sends as `stepstack/diagnostics`."""
    if (path := real_path(params["uri"])) is None:
        return
    structure = session.connection.converter.structure
    given = [structure(each, types.Diagnostic) for each in params.get("diagnostics") or ()]
    if others := [each for each in given if each.source != SOURCE]:
        session.reported[path] = others
    else:
        session.reported.pop(path, None)


def _store(session: Session, document: Document) -> None:
    document = replace(document, saved_as=signature_if_saved(document.path, document.text))
    with session.documents.changed:
        session.documents.put(document)
        _update_projects(session, document)


def _update_projects(session: Session, document: Document) -> None:
    current = session.documents.at(document.path)
    for folder in session.folders.all():
        folder.set_buffer(document.path, current)
    session.script_checks.schedule(document)


def _follow_chat(session: Session, uri: str) -> None:
    from stepstack.lsp.commands.choose_run import named_chat
    from stepstack.lsp.commands.command_arguments import CommandArguments

    with suppress(StepstackError):  # Sending from it will say what is wrong.
        if page := named_chat(session, CommandArguments(uri=uri)):
            page.refresh()


def _check_again(session: Session, folder: WorkspaceFolder) -> None:
    from stepstack.lsp.commands.check_project import check_again

    with suppress(StepstackError):  # The next command will say what is wrong.
        check_again(session, folder)
