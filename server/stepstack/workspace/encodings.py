"""Reads the encodings that a project declares for its files in `.gitattributes`."""

import re
from pathlib import Path

from stepstack.core.text import readable
from stepstack.workspace.disk.reading import read_bytes
from stepstack.workspace.paths import parents_of

_RULE = re.compile(
    r'^[ \t]*+(?:"([^"\n]++)"|([^\s#!]\S*+))[^\n]*?[ \t](?:working-tree-)?encoding=(\S+)',
    re.MULTILINE,
)


def declared_encoding(root: Path, path: str) -> str:
    """Return the file's `encoding` or `working-tree-encoding` attribute, or "" if it has none.

    As in Git, the last matching line of the nearest `.gitattributes` wins.
    """
    for folder in reversed(["", *parents_of(path)]):
        rules = _RULE.findall(readable(read_bytes(root / folder / ".gitattributes") or b""))
        for quoted, plain, encoding in reversed(rules):
            if _matches(quoted or plain, path[len(folder) :].lstrip("/")):
                return str(encoding)
    return ""


def _matches(pattern: str, path: str) -> bool:
    from pathspec import GitIgnoreSpec

    try:
        return GitIgnoreSpec.from_lines([pattern]).match_file(path)
    except ValueError:
        return False
