"""Finds the file that a JavaScript or TypeScript specifier means, and the specifier for a file."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from typing import Any

from stepstack.syntax.new_errors import plain_json

_IMPLIED = (".ts", ".tsx", ".d.ts", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".json", ".vue")
_SOURCES_OF = {
    ".js": (".ts", ".tsx", ".d.ts", ".jsx"),
    ".jsx": (".tsx",),
    ".mjs": (".mts", ".d.mts"),
    ".cjs": (".cts", ".d.cts"),
}
_SETTINGS = re.compile(r"(^|/)[tj]sconfig[^/]*\.json$")
_LONGEST_EXTENDS = 10

Alias = tuple[str, str]
"""A pattern of `paths`, and one of its targets as a project path. Each has at most one `*`."""


def is_relative(specifier: str) -> bool:
    return specifier in (".", "..") or specifier.startswith(("./", "../"))


def relative_to(importer: str, path: str) -> str:
    relative = posixpath.relpath(f"/{path}", f"/{posixpath.dirname(importer)}")
    return relative if is_relative(relative) else f"./{relative}"


class ScriptModules:
    def __init__(self, paths: Collection[str], read: Callable[[str], str]) -> None:
        self._paths, self._read = paths, read
        self._settings: defaultdict[str, list[str]] = defaultdict(list)
        for path in sorted(filter(_SETTINGS.search, paths), key=lambda path: (len(path), path)):
            self._settings[posixpath.dirname(path)].append(path)
        self._aliases: dict[str, list[Alias]] = {}

    def has_settings(self, path: str) -> bool:
        """Check whether a tsconfig or jsconfig file lies beside or above this file."""
        return any(path.startswith(f"{folder}/".lstrip("/")) for folder in self._settings)

    def resolve(self, importer: str, specifier: str) -> str | None:
        """Return the project's file that the specifier means, if there is one."""
        is_folder = specifier.endswith("/") or posixpath.basename(specifier) in (".", "..")
        for place in self._places(importer, specifier):
            stem, suffix = posixpath.splitext(place)
            files = [stem + source for source in _SOURCES_OF.get(suffix, ())]
            files.insert(2, place)
            files += [place + implied for implied in _IMPLIED]
            indexes = [posixpath.normpath(f"{place}/index{implied}") for implied in _IMPLIED]
            for path in indexes if is_folder else (*files, *indexes):
                if path in self._paths:
                    return path
        return None

    def specifiers_for(self, importer: str, path: str, like: str, old_path: str) -> Iterator[str]:
        """Yield specifiers that reach `path`, first those in the style that `like` has."""
        for place in _spellings(path, like, old_path):
            found = [] if is_relative(like) else self._through_aliases(importer, place, like)
            for specifier in (*found, relative_to(importer, place)):
                if self.resolve(importer, specifier) == path:
                    yield specifier

    def _through_aliases(self, importer: str, place: str, like: str) -> list[str]:
        aliases = self._aliases_for(posixpath.dirname(importer))
        ordered = sorted(aliases, key=lambda alias: _star(alias[0], like) is None)
        stars = ((pattern, _star(target, place)) for pattern, target in ordered)
        return [pattern.replace("*", star) for pattern, star in stars if star is not None]

    def _places(self, importer: str, specifier: str) -> Iterator[str]:
        folder = posixpath.dirname(importer)
        if is_relative(specifier):
            yield posixpath.normpath(posixpath.join(folder, specifier))
            return
        for pattern, target in self._aliases_for(folder):
            if (star := _star(pattern, specifier)) is not None:
                yield posixpath.normpath(target.replace("*", star))

    def _aliases_for(self, folder: str) -> list[Alias]:
        if folder not in self._aliases:
            if folder in self._settings:
                found = [
                    alias for path in self._settings[folder] for alias in self._aliases_in(path)
                ]
                # As in TypeScript, the pattern with the longest start wins.
                found.sort(key=lambda alias: ("*" in alias[0], -len(alias[0].partition("*")[0])))
            else:
                found = self._aliases_for(posixpath.dirname(folder)) if folder else []
            self._aliases[folder] = found
        return self._aliases[folder]

    def _aliases_in(self, path: str) -> Iterator[Alias]:
        options = self._options(path, _LONGEST_EXTENDS)
        base = None
        if isinstance((url := options.get("baseUrl", ("", None)))[1], str):
            base = posixpath.join(*url)
        folder, patterns = options.get("paths", ("", None))
        for pattern, targets in patterns.items() if isinstance(patterns, dict) else ():
            for target in targets if isinstance(targets, list) else ():
                start = folder if base is None else base
                yield pattern, posixpath.normpath(posixpath.join(start, str(target)))
        if base is not None:
            yield "*", posixpath.normpath(posixpath.join(base, "*"))

    def _options(self, path: str, depth: int) -> dict[str, tuple[str, Any]]:
        """Return each compiler option, with the folder of the file that sets it."""
        folder, options = posixpath.dirname(path), dict[str, tuple[str, Any]]()
        try:
            settings = json.loads(plain_json(self._read(path)))
            extended = settings.get("extends", []) if depth else []
            for name in [extended] if isinstance(extended, str) else extended:
                parent = posixpath.normpath(posixpath.join(folder, name))
                options |= self._options(parent.removesuffix(".json") + ".json", depth - 1)
            own = settings.get("compilerOptions", {})
            return options | {name: (folder, value) for name, value in own.items()}
        except (ValueError, AttributeError, TypeError, RecursionError):
            return options


def _spellings(path: str, like: str, old_path: str) -> list[str]:
    """Return the ways to write a path in a specifier, first the way `like` wrote `old_path`."""
    stem = re.sub(r"(\.d)?\.\w+$", "", path)
    compiled = [stem + out for out, sources in _SOURCES_OF.items() if path[len(stem) :] in sources]
    folder = [posixpath.dirname(path)] if posixpath.basename(stem) == "index" else []
    last, old_name = posixpath.basename(like), posixpath.basename(old_path)
    if last == old_name:
        return [path]
    if posixpath.splitext(last)[1] in _SOURCES_OF:
        return [*(c for c in compiled if not path.endswith(".jsx") or last.endswith(".js")), path]
    return [*([] if last == "index" else folder), stem, *compiled, path]


def _star(pattern: str, text: str) -> str | None:
    """Return what the pattern's `*` stands for, or None if the text does not match."""
    start, star, end = pattern.partition("*")
    if not star:
        return "" if text == pattern else None
    fits = text.startswith(start) and text.endswith(end) and len(text) >= len(start) + len(end)
    return text[len(start) : len(text) - len(end)] if fits else None
