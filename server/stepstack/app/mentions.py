"""Attaches the files that a message names with `@`."""

import re
from dataclasses import replace

from stepstack.core.findings import Span
from stepstack.core.runs import Request
from stepstack.workspace.paths import inside
from stepstack.workspace.workspace import Workspace

MOST_MENTIONS = 50
_MENTION = re.compile(r'(?<![^\s(\[])@(?:"([^"\n]{1,500})"|([^\s"]{1,500}))')
_LINES = re.compile(r"(.+):([1-9]\d{0,8})(?:-(\d{1,9}))?")


def with_mentions(request: Request, workspace: Workspace) -> Request:
    """Add each `@path`, `@"a path"` or `@path:3-9` that is in the project to the request.

    Any other word after an `@`, such as a decorator, is just text.
    """
    if not (mentions := _MENTION.findall(request.text)[:MOST_MENTIONS]):
        return request
    files, focus, paths = list(request.files), request.focus, workspace.snapshot().paths
    for quoted, bare in mentions:
        name = quoted or bare.rstrip(".,;:!?)]'`")
        lines = _LINES.fullmatch(name)
        path = inside(workspace.root, lines[1] if lines else name) if name.isprintable() else None
        if not path or path == "." or not (path in paths or _exists(workspace, path)):
            continue
        files.append(path)
        if lines and not focus:
            focus = Span(path, int(lines[2]), max(int(lines[2]), int(lines[3] or 0)))
    return replace(request, files=tuple(dict.fromkeys(files)), focus=focus)


def _exists(workspace: Workspace, path: str) -> bool:
    """Return whether the path is a folder, or a file that is ignored and so gets an error."""
    try:
        return (workspace.root / path).exists()
    except OSError:  # The word is too long for a file's name.
        return False
