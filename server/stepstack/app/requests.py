"""Rejects a wrong request before anything is stored or run."""

import difflib
import os
from dataclasses import replace
from pathlib import Path
from typing import get_args

from stepstack.context.images import is_image
from stepstack.core.errors import InvalidReply, UsageError
from stepstack.core.evidence import Required
from stepstack.core.findings import ALL_TESTS
from stepstack.core.runs import Request
from stepstack.core.text import printable
from stepstack.plan.document import request_in
from stepstack.plan.language import parse_plan
from stepstack.workspace.workspace import Workspace

LONGEST_REQUEST = 5_000_000
"""In characters. No model's window holds more."""


def checked_text(text: str) -> str:
    """Return a request's words, trimmed. Refuse too many before anything reads them."""
    if len(text) > LONGEST_REQUEST:
        raise UsageError(
            f"The request is too long: it has over {LONGEST_REQUEST:,} characters. Put its data "
            "in a file of the project, and name that file."
        )
    return printable(text).strip()


def checked_request(request: Request, workspace: Workspace) -> Request:
    text = checked_text(request.text)
    if request.plan is not None:
        check_plan(request.plan)
        text = text or request_in(request.plan) or "Carry out the plan."
    if request.require not in (None, *get_args(Required)):
        raise UsageError(f'`require` is {request.require!r}. Pass "exercised" or "proved".')
    if request.require and not request.checks:
        raise UsageError("Evidence needs the tests to run. Drop --require or --no-checks.")
    if not text:
        raise UsageError('The request is empty. Say what to do, as in "make the tests pass".')
    images = [
        name for name in request.files if is_image(name) and (workspace.root / name).is_file()
    ]
    return replace(
        request,
        text=text,
        images=tuple(dict.fromkeys([*request.images, *images])),
        files=tuple(_named_file(name, workspace) for name in request.files if name not in images),
        goals=tuple(ALL_TESTS if g.lower() == ALL_TESTS else g for g in request.goals),
    )


def check_plan(document: str) -> None:
    try:
        parse_plan(document)
    except InvalidReply as refusal:
        raise UsageError(f"The plan cannot be used: {refusal}") from None


def _named_file(name: str, workspace: Workspace) -> str:
    tree = workspace.snapshot()
    relative = (
        os.path.relpath(Path(name).resolve(), workspace.root) if os.path.isabs(name) else name
    )
    try:
        path = tree.resolve(Path(relative).as_posix())
    except InvalidReply as refusal:
        raise UsageError(str(refusal)) from None
    if not tree.visible(path):
        raise UsageError(f"{name} is ignored or holds secrets, so a model may not see it.")
    # A file that does not exist is one to create, unless it looks like a typo.
    if path not in tree.paths and (close := difflib.get_close_matches(path, tree.paths, 1, 0.9)):
        raise UsageError(
            f"{name} is not there. Did you mean {close[0]}? To make it, say so in the request."
        )
    if path not in tree.paths and not {".", "/"} & {*path} and not (tree.root / path).is_dir():
        raise UsageError(
            f"There is no file {name}. If that word belongs to the request, put the whole request "
            "in quotes. To make the file, say so in the request."
        )
    return path
