"""Git's ignore rules, for a walk that goes down from the root and skips ignored folders.

Each file's patterns become two regular expressions, since trying a few hundred patterns in turn on
every path would be most of the cost of a scan.
"""

import os
import re
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from stepstack.core.text import readable
from stepstack.workspace.reading import read_bytes
from stepstack.workspace.tracked import git_folders, index_signature, tracked_paths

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
_EXCLUDES_FILE = re.compile(r"^\s*excludesfile\s*=\s*\"?(.*?)\"?\s*$", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True)
class _Patterns:
    """Alternatives run from the last line to the first; `k7` keeps and `i7` ignores at line 7."""

    names: re.Pattern[str]
    paths: re.Pattern[str]

    def ignores(self, name: str, path: str) -> bool | None:
        by_name, by_path = self.names.fullmatch(name), self.paths.fullmatch(path)
        if by_name is None and by_path is None:
            return None
        groups = [match.lastgroup or "" for match in (by_name, by_path) if match]
        return max(groups, key=lambda group: int(group[1:])).startswith("i")


@dataclass(frozen=True)
class Rules:
    """The ignore files in force in one folder, innermost first."""

    files: tuple[tuple[int, _Patterns], ...] = ()
    """Each with the length of its folder's path in the repository."""
    above: str = ""
    """The project's own path in the repository."""
    index: tuple[Path, int] | None = None
    """The repository's top and the signature of its index, which is read only when needed."""
    only_tracked: bool = False
    """In an ignored folder that holds tracked files."""

    def is_current(self) -> bool:
        return self.index is None or self.index[1] == index_signature(self.index[0])

    def within(self, prefix: str) -> "Rules":
        """For a subfolder that is not ignored."""
        excluded = self.index and self.files and self._match(prefix[:-1], "/")
        return replace(self, only_tracked=True) if excluded else self

    def plus(self, prefix: str, file: str | Path) -> "Rules":
        """With the patterns of `file`, which apply to the paths that start with `prefix`."""
        text = _text_of(file)
        if not text:
            return self
        return replace(self, files=((len(self.above + prefix), _compile(text)), *self.files))

    def ignores(self, path: str, *, folder: bool) -> bool:
        end = "/" if folder else ""
        if not (self.only_tracked or self._match(path, end)):
            return False
        return self.index is None or self.above + path + end not in tracked_paths(*self.index)

    def _match(self, path: str, end: str) -> bool:
        name, whole = path[path.rfind("/") + 1 :] + end, self.above + path + end
        for start, patterns in self.files:
            verdict = patterns.ignores(name, whole[start:])
            if verdict is not None:
                return verdict
        return False


def inherited_rules(root: Path) -> Rules:
    """What applies before the root's own `.gitignore`: the user's and the repository's rules."""
    top = next((folder for folder in (root, *root.parents) if _is_repository(folder)), None)
    if top is None:
        return Rules()
    rules = Rules().plus("", _user_excludes()).plus("", git_folders(top)[1] / "info/exclude")
    prefix = ""
    for name in root.relative_to(top).parts:
        rules = rules.plus(prefix, top / prefix / ".gitignore")
        if rules.ignores(prefix + name, folder=True):
            return Rules()  # The project merely lies in a corner that the repository ignores.
        prefix += name + "/"
    return Rules(rules.files, prefix, (top, index_signature(top)))


def _is_repository(folder: Path) -> bool:
    return os.path.exists(folder / ".git")


def _user_excludes() -> str:
    config = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    settings = (
        _text_of(f"{config}/git/config") + "\n" + _text_of(os.path.expanduser("~/.gitconfig"))
    )
    named = _EXCLUDES_FILE.findall(settings)
    return os.path.expanduser(named[-1] if named else f"{config}/git/ignore")


def _text_of(file: str | Path) -> str:
    return readable(read_bytes(file) or b"")


@lru_cache(maxsize=1024)
def _compile(text: str) -> _Patterns:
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
    return _Patterns(_any_of(names), _any_of(paths))


def _any_of(alternatives: list[str]) -> re.Pattern[str]:
    return re.compile("|".join(reversed(alternatives)) or "(?!)", re.DOTALL)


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
