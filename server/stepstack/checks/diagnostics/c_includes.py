"""How a C or C++ file is compiled: by the project's compilation database, or else by a guess."""

import json
import os
import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from stepstack.syntax.grammars import language_of, suffix_of
from stepstack.workspace.snapshot import Snapshot

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(["<])([^">\n]+)', re.MULTILINE)
_LOOKS_LIKE_CPP = re.compile(r"^\s*(class|namespace|template)\b|\bstd::", re.MULTILINE)
_HEADERS = ("h", "hh", "hpp", "hxx")
_DATABASES = ("compile_commands.json", "build/compile_commands.json")


def is_header(path: str) -> bool:
    return suffix_of(path) in _HEADERS


def is_cpp(tree: Snapshot, path: str, text: str) -> bool:
    if suffix_of(path) != "h":
        return language_of(path) == "cpp"
    return bool(_LOOKS_LIKE_CPP.search(text)) or f"{path[:-2]}.cpp" in tree.paths


def included_names(text: str) -> list[str]:
    return [name for _, name in _INCLUDE.findall(text)]


class IncludeFolders:
    """Guesses the `-I` folders of a tree from where the included headers lie."""

    def __init__(self, tree: Snapshot) -> None:
        self._tree = tree
        self._by_name: defaultdict[str, list[str]] = defaultdict(list)
        for path in sorted(filter(language_of, tree.paths)):
            self._by_name[posixpath.basename(path)].append(path)
        self._includes: dict[str, list[tuple[str, str]]] = {}

    def flags(self, path: str, text: str, root: Path) -> list[str]:
        flags = {f"-iquote{root / posixpath.dirname(path)}": None}
        pending, seen = [(path, _INCLUDE.findall(text))], {path}
        while pending:
            includer, includes = pending.pop()
            for quote, name in includes:
                header = posixpath.normpath(posixpath.join(posixpath.dirname(includer), name))
                if quote != '"' or header not in self._tree.paths:
                    header = self._nearest(includer, name)
                    # A project's own `string.h` must not hide the system's.
                    option = "-iquote" if quote == '"' else "-idirafter"
                    flags |= {f"{option}{root / header.removesuffix(name)}": None} if header else {}
                if header and header not in seen:
                    seen.add(header)
                    pending.append((header, self._includes_of(header)))
        return list(flags)

    def _nearest(self, includer: str, name: str) -> str:
        alike = self._by_name.get(posixpath.basename(name), ())
        matching = (path for path in alike if f"/{path}".endswith(f"/{name}"))
        return max(matching, key=lambda p: len(posixpath.commonpath([p, includer])), default="")

    def _includes_of(self, path: str) -> list[tuple[str, str]]:
        if path not in self._includes:
            self._includes[path] = _INCLUDE.findall(self._tree.peek_text(path))
        return self._includes[path]


def compiler_flags(tree: Snapshot, path: str, text: str, root: Path) -> list[str]:
    """Return the folders and macros with which to read a file of the copy at `root`."""
    words = recorded_commands(tree, root).get(path, ("", []))[1]
    macros = [word for word in words if re.fullmatch(r"-[DU].+|-I/.+", word)]
    return macros + IncludeFolders(tree).flags(path, text, root)


def recorded_commands(tree: Snapshot, root: Path) -> dict[str, tuple[str, list[str]]]:
    """Return each file's folder and command from `compile_commands.json`, moved to `root`."""
    commands = {}
    for entry in _entries(tree):
        try:
            folder, words = entry["directory"], entry.get("arguments")
            words = words or shlex.split(entry["command"], posix=os.name != "nt")
            file = Path(os.path.normpath(Path(folder, entry["file"]))).relative_to(tree.root)
            folder, *words = (word.replace(str(tree.root), str(root)) for word in (folder, *words))
        except (KeyError, TypeError, ValueError, AttributeError):
            continue
        commands[file.as_posix()] = folder, words
    return commands


def _entries(tree: Snapshot) -> Iterator[Any]:
    for name in _DATABASES:
        try:
            yield from json.loads(tree.peek(name) or b"")
            return
        except (ValueError, TypeError):
            continue
