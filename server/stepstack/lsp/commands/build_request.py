"""Turns a command's arguments into a request."""

import re
from dataclasses import replace
from pathlib import Path

from lsprotocol import types

from stepstack.app.pasted_images import store_image
from stepstack.core.errors import UsageError
from stepstack.core.findings import Finding, Span
from stepstack.core.runs import Question, Request
from stepstack.lsp.commands.command_arguments import CommandArguments
from stepstack.lsp.editor.client import result_of
from stepstack.lsp.editor.diagnostics import SOURCE, finding_from
from stepstack.lsp.editor.folders import WorkspaceFolder
from stepstack.lsp.session import Session
from stepstack.lsp.tasks.questions import ask_plugin
from stepstack.lsp.text.positions import rows
from stepstack.lsp.uris import real_path

_ABOUT_PROBLEMS = re.compile(
    r"\b(?:fix|mend|resolve|clear|address|silence|rid of|explain|why)\b.*"
    r"\b(?:errors?|warnings?|problems?|diagnostics?)\b",
    re.IGNORECASE,
)
_MOST_FINDINGS = 50
_MOST_IMAGES = 10


def request_text(session: Session, arguments: CommandArguments) -> str | None:
    """Return the request's text, or None if the user was asked for it and declined."""
    if not (arguments.ask and session.editor.options.plugin):
        return arguments.request
    reply = ask_plugin(session.editor, None, Question(arguments.ask), arguments.request)
    words = result_of(reply)
    return words if isinstance(words, str) and words.strip() else None


def request_for(
    session: Session,
    folder: WorkspaceFolder,
    arguments: CommandArguments,
    words: str,
    *,
    plan_only: bool,
) -> Request:
    path = real_path(arguments.uri or "")
    name = folder.relative(path) if path and not path.is_dir() else folder.only
    selecting = arguments.range and arguments.range.start != arguments.range.end
    if name and not selecting and not folder.project.workspace.snapshot().visible(name):
        name = None  # The cursor merely happens to be in an ignored or secret file.
    focus = None
    if name and arguments.range:
        selected = rows(arguments.range)
        focus = Span(name, selected.start + 1, selected.stop)
    return Request(
        words,
        files=tuple(dict.fromkeys(filter(None, [name, *map(_file, arguments.files)]))),
        images=_images(folder, arguments),
        focus=focus,
        goals=tuple(arguments.goals),
        findings=_findings(session, folder, arguments, words, path),
        plan=_plan(session, arguments.plan) if arguments.plan else None,
        plan_only=plan_only,
        review=session.editor.options.review if arguments.review is None else arguments.review,
    )


def _file(name: str) -> str:
    path = real_path(name) if name.startswith("file:") else name
    if not path:
        raise UsageError(f"{name!r} names no file. Give a URI or a path in the project.")
    return str(path)


def _images(folder: WorkspaceFolder, arguments: CommandArguments) -> tuple[str, ...]:
    if len(arguments.images) > _MOST_IMAGES:
        raise UsageError(f"A message can hold {_MOST_IMAGES} images. Leave some out.")
    return tuple(store_image(folder.project.state_folder, *each) for each in arguments.images)


def _findings(
    session: Session,
    folder: WorkspaceFolder,
    arguments: CommandArguments,
    words: str,
    here: Path | None,
) -> tuple[Finding, ...]:
    given = [(real_path(uri) if uri else here, each) for uri, each in arguments.diagnostics]
    if any(path is None for path, _ in given):
        raise UsageError("Give `uri` with `diagnostics`, to say which file they are in.")
    if not given and _ABOUT_PROBLEMS.search(words):
        reported = dict(session.reported)
        paths = [here] if here in reported else list(reported)
        given = [(path, each) for path in paths if path for each in reported[path]]
    findings = [
        _finding(session, path, name, diagnostic)
        for path, diagnostic in given
        if path and (name := folder.relative(path))
    ]
    return tuple(sorted(findings, key=lambda each: each.severity != "error")[:_MOST_FINDINGS])


def _finding(session: Session, path: Path, name: str, diagnostic: types.Diagnostic) -> Finding:
    lines = session.documents.lines(path) or ()
    finding = finding_from(diagnostic, name, lines, session.editor.encoding)
    if diagnostic.source == SOURCE:
        # Our own finding names the tool behind it, which can then check it again.
        for mark in session.diagnostics.marks.at(path):
            if (mark.first + 1, mark.subject.code) == (finding.line, finding.code):
                return replace(mark.subject, line=finding.line)
    return finding


def _plan(session: Session, uri: str) -> str:
    path = real_path(uri)
    lines = session.documents.lines(path) if path else None
    if lines is None:
        raise UsageError(f"Cannot read the plan at {uri}. Give the URI of a Markdown file.")
    return "".join(lines)
