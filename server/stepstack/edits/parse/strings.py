"""Follows the strings and comments that span lines, since a fence in one is only text."""

import re
from collections.abc import Sequence
from itertools import pairwise

from stepstack.edits.parse.labels import is_prose, label_in
from stepstack.syntax.grammars import language_of, suffix_of

_PYTHON_TOKEN = re.compile(r"""#.*|\"\"\"|'''|"(?:[^"\\]++|\\.)*+"?|'(?:[^'\\]++|\\.)*+'?""")
_TOKEN = re.compile(
    r"""<<[-~<]? ?["']?(?P<heredoc>[A-Z][A-Z_]++|(?<=[-~\"'])\w++)"""
    r"""|(?P<pair>\"{3}|'{3}|^\s*/\*(?![^\s*!])|<!--|<pre\b"""
    r"""|<!\[CDATA\[|\[\[(?! )|\br#+"|R"\(|^=begin|\$\$$)"""
    r"""|"(?:[^"\\]++|\\.)*+"|'[^']*+'|(?:^|\s)(?:#|//).*"""
    r"""|(?:[=(,@]|\b(?:echo|printf|print|puts|return)) *+(?P<quote>"(?![^"]*")|'(?![^']*')|`$)"""
)
_CLOSERS = {
    "/*": "*/",
    "<!--": "-->",
    "<pre": "</pre>",
    "<![CDATA[": "]]>",
    "[[": "]]",
    'R"(': ')"',
    "=begin": "=end",
}
_FARTHEST = 500
_LONGEST_LINE = 1000


class StringTracker:
    """Reads a block line by line, and knows whether a string is open."""

    def __init__(self, path: str, lines: Sequence[str]) -> None:
        self._lines = lines
        self._is_python = language_of(path) == "python"
        self._has_strings = not is_prose(path) and suffix_of(path) not in ("diff", "patch", "csv")
        self._closer: re.Pattern[str] | None = None

    def read(self, number: int) -> None:
        line, position = self._lines[number], 0
        while self._has_strings:
            if self._closer:
                closed = self._closer.search(line, position)
                if closed is None:
                    return
                position = closed.end()
            if len(line) > _LONGEST_LINE and not self._is_python:
                self._closer = None
                return
            token = (_PYTHON_TOKEN if self._is_python else _TOKEN).search(line, position)
            self._closer = token and _closer_of(token)
            if token is None:
                return
            position = token.end()

    def holds_fence(self, number: int) -> bool:
        """Check whether the fence on this line is inside a string.

        Outside Python, a string is a guess. It counts if it ends soon, at either end of a line.
        """
        if self._closer is None or self._is_python:
            return self._closer is not None
        for line, below in pairwise([*self._lines[number : number + _FARTHEST], ""]):
            if below.startswith("```") and label_in(line).path:
                return False  # The next file's block starts.
            if closed := self._closer.search(line):
                before, after = line[: closed.start()], line[closed.end() :]
                return not before.strip(" \t`") or not after.strip(" ;,)]}")
        return False


def _closer_of(token: re.Match[str]) -> re.Pattern[str] | None:
    """Return the pattern that ends what the token opens, if it opens anything."""
    if token.lastgroup == "heredoc":
        return re.compile(rf"^\s*{token['heredoc']}\b")
    if token.lastgroup == "quote":
        return re.compile(
            r"(?<![\\`])`(?!`)" if token["quote"] == "`" else rf"(?<!\\){token['quote']}"
        )
    opener = token[0].strip()
    if token.lastgroup is None and opener not in ('"""', "'''"):
        return None
    raw_string = '"' + "#" * opener.count("#") if opener.startswith("r#") else ""
    return re.compile(re.escape(raw_string or _CLOSERS.get(opener, opener)))
