"""Git's ignore rules, for a walk that goes down from the root and skips ignored folders.

Each file's patterns become two regular expressions. We do not use pathspec, which tries them in
turn: with 150 patterns it takes a scan of Django from 0.3 s to 1.5 s, and it disagrees with git on
46 of the 250 rule sets in our test.
"""

import os
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from stepstack.core.text import readable
from stepstack.workspace.disk.git import (
    git_folders,
    ignore_settings,
    index_signature,
    tracked_paths,
)
from stepstack.workspace.disk.reading import read_bytes

_TOKEN = re.compile(
    r"(?<![^/])\*\*+(?:/|\Z)|\*+|\\.|\[[!^]?+\]?+(?:\[:[a-z]+:\]|\\.|[^\]])*+\]|.", re.DOTALL
)
_CLASS_ITEM = re.compile(r"\[:[a-z]+:\]|\\.|.")
_CLASSES = {
    "[:alnum:]": "a-zA-Z0-9",
    "[:alpha:]": "a-zA-Z",
    "[:digit:]": "0-9",
    "[:lower:]": "a-z",
    "[:space:]": r"\s",
    "[:upper:]": "A-Z",
    "[:xdigit:]": "0-9a-fA-F",
    "-": "-",
}


@dataclass(frozen=True)
class _Patterns:
    """The patterns of one ignore file: those for names, and those for whole paths.

    Alternatives run from the last line to the first. A group named `k7` keeps, and `i7` ignores, at
    line 7.
    """

    names: re.Pattern[str]
    paths: re.Pattern[str]

    def ignores(self, name: str, path: str) -> bool | None:
        by_name, by_path = self.names.fullmatch(name), self.paths.fullmatch(path)
        if by_name is None and by_path is None:
            return None
        groups = [match.lastgroup or "" for match in (by_name, by_path) if match]
        return max(groups, key=lambda group: int(group[1:])).startswith("i")


@dataclass(frozen=True)
class IgnoreRules:
    """The ignore files in force in one folder, innermost first."""

    files: tuple[tuple[int, _Patterns], ...] = ()
    """Each with the length of its folder's path in the repository."""
    above: str = ""
    """The project's own path in the repository."""
    index: tuple[Path, int] | None = None
    """The repository's top and the signature of its index, which is read only when needed."""
    only_tracked: bool = False
    """In an ignored folder that holds tracked files."""
    ignore_case: bool = False

    def is_current(self) -> bool:
        """Check that git's index has not changed since these rules were read."""
        return self.index is None or self.index[1] == index_signature(self.index[0])

    def within(self, prefix: str) -> "IgnoreRules":
        """Return the rules for a subfolder that is not ignored."""
        excluded = self.index and self.files and self._match(prefix[:-1], "/")
        return replace(self, only_tracked=True) if excluded else self

    def plus(self, prefix: str, file: str | Path) -> "IgnoreRules":
        """Return these rules plus those in `file`, for the paths that start with `prefix`."""
        text = _text_of(file)
        if not text:
            return self
        patterns = _compile(text, self.ignore_case)
        return replace(self, files=((len(self.above + prefix), patterns), *self.files))

    def ignores(self, path: str, *, folder: bool) -> bool:
        """Check whether a path is ignored. Git never ignores a file that it tracks."""
        end = "/" if folder else ""
        if not (self.only_tracked or self._match(path, end)):
            return False
        whole = self.above + path + end
        if self.ignore_case:
            whole = os.fsdecode(os.fsencode(whole).lower())  # Git folds only ASCII letters.
        return self.index is None or whole not in tracked_paths(*self.index, self.ignore_case)

    def _match(self, path: str, end: str) -> bool:
        name, whole = path[path.rfind("/") + 1 :] + end, self.above + path + end
        for start, patterns in self.files:
            verdict = patterns.ignores(name, whole[start:])
            if verdict is not None:
                return verdict
        return False


def inherited_rules(root: Path) -> IgnoreRules:
    """Return the user's and the repository's rules, which precede the root's `.gitignore`."""
    top = next((folder for folder in (root, *root.parents) if _is_repository(folder)), None)
    if top is None:
        return IgnoreRules()
    settings = ignore_settings(top)
    rules = IgnoreRules(ignore_case=settings.ignore_case)
    for file in filter(None, (settings.excludes_file, git_folders(top)[1] / "info/exclude")):
        rules = rules.plus("", file)
    prefix = ""
    for name in root.relative_to(top).parts:
        rules = rules.plus(prefix, top / prefix / ".gitignore")
        if rules.ignores(prefix + name, folder=True):
            return IgnoreRules()  # The repository ignores the whole project.
        prefix += name + "/"
    return replace(rules, above=prefix, index=(top, index_signature(top)))


def _is_repository(folder: Path) -> bool:
    return os.path.exists(folder / ".git")


def _text_of(file: str | Path) -> str:
    return readable(read_bytes(file) or b"")


@lru_cache(maxsize=1024)
def _compile(text: str, ignore_case: bool) -> _Patterns:
    names: list[str] = []
    paths: list[str] = []
    for number, raw in enumerate(text.split("\n")):
        line = re.sub(r"(?<!\\) +$", "", raw)
        glob = line.removeprefix("!").removesuffix("/")
        if not glob or line.startswith("#"):
            continue
        try:
            body = "".join(map(_translate, _TOKEN.findall(glob.removeprefix("/"))))
            if glob.endswith("/**"):
                body += ".*"
            if "[" in glob:
                re.compile(body)
        except re.error:
            continue  # Git, too, passes over a malformed pattern.
        end = "/" if line.endswith("/") else "/?"
        group = ("k" if line.startswith("!") else "i") + str(number)
        (paths if "/" in glob else names).append(f"{body}(?<!/){end}\\Z(?P<{group}>)")
    flags = re.DOTALL | (re.IGNORECASE | re.ASCII if ignore_case else 0)
    return _Patterns(_any_of(names, flags), _any_of(paths, flags))


def _any_of(alternatives: list[str], flags: int) -> re.Pattern[str]:
    return re.compile("|".join(reversed(alternatives)) or "(?!)", flags)


def _translate(token: str) -> str:
    if token.startswith("*"):
        return "(?:.+/)?" if token.endswith("/") else "[^/]*"
    if token == "?":
        return "[^/]"
    if token in ("[", "\\"):
        raise re.error("unfinished pattern")
    if token.startswith("["):
        negated = token[1] in "!^"
        items = _CLASS_ITEM.findall(token[1 + negated : -1])
        members = "".join(_CLASSES.get(item) or re.escape(item[-1]) for item in items)
        return f"(?!/)[{'^' * negated}{members}]"
    return re.escape(token[-1])
