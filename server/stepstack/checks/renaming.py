"""Follows tests and lint through exact renames and moves."""

import re
from collections.abc import Mapping


class Renaming:
    def __init__(self, renamed: Mapping[str, str]) -> None:
        self._paths = dict(renamed)
        symbols = {old: new for old, new in renamed.items() if not re.search(r"/|\.py$", old)}
        self._words = {_last_name(old): _last_name(new) for old, new in symbols.items()}

    def path(self, path: str) -> str:
        for old, new in self._paths.items():
            if path == old or path.startswith(old + "/"):
                path = new + path[len(old) :]
        return path

    def words(self, text: str) -> str:
        if not self._words:
            return text
        return re.sub(r"\w+", lambda word: self._words.get(word[0], word[0]), text)

    def test(self, test: str) -> str:
        path, separator, names = test.partition("::")
        return self.path(path) + separator + self.words(names)


def _last_name(symbol: str) -> str:
    return re.split(r"[.:]", symbol)[-1]
