"""Moves a file or a folder, and fixes the imports that the move would break."""

import keyword
import posixpath
import re

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import InvalidReply
from stepstack.edits.read_only import refuse_read_only
from stepstack.edits.refactor.codebase import Codebase, Refactored
from stepstack.edits.refactor.update_imports import ImportUpdater
from stepstack.edits.refactor.update_specifiers import SpecifierUpdater
from stepstack.syntax.grammars import language_of
from stepstack.syntax.python_modules import ModuleMove, is_within, joined, location_of
from stepstack.workspace.paths import writable_path
from stepstack.workspace.snapshot import Snapshot


def move(tree: Snapshot, path: str, to: str, cancel: CancelToken | None = None) -> Refactored:
    origin = writable_path(tree.root, path.rstrip("/"))
    destination = writable_path(tree.root, to.rstrip("/")) if to.strip("./") else ""
    moved = _moved_files(tree, origin, destination, into=to.endswith("/") or not destination)
    codebase = Codebase(tree, cancel)
    module_move = ModuleMove(codebase.modules, tree.paths, moved, origin)
    is_python = language_of(origin) == "python"
    word = posixpath.basename(location_of(origin) if is_python else origin) or origin
    spellings = {origin, codebase.modules.absolute_name("", location_of(origin))}
    spellings = {each for each in spellings if "." in each or "/" in each} or {f"{origin}/"}
    elsewhere = "|".join(map(re.escape, [*spellings, *([word] if "." in word else [])]))
    sources = {each.path: each for each in codebase.mentioning(word, re.compile(elsewhere))}
    for old in moved:
        if language_of(old) == "python":
            if source := codebase.source(old):
                sources[old] = source
            else:
                codebase.report_unparsed(old)
    try:
        for source in sources.values():
            ImportUpdater(codebase, module_move, source).apply(word)
    except RecursionError:
        raise InvalidReply(
            f"Code that uses {path} is nested too deeply. Edit it yourself."
        ) from None
    specifiers = SpecifierUpdater(tree, moved, origin)
    edits = codebase.edits() | specifiers.edits(cancel or CancelToken())
    codebase.forget_uncertain(specifiers.understood)
    contents = {new: edits.get(old, tree.read(old)) for old, new in moved.items()}
    contents = edits | dict.fromkeys(moved) | contents | _new_packages(tree, moved)
    refuse_read_only(tree, contents)
    return Refactored(contents, codebase.uncertain(moved))


def _moved_files(tree: Snapshot, origin: str, destination: str, *, into: bool) -> dict[str, str]:
    files = [each for each in tree.paths if is_within(each, origin)]
    if not files:
        raise InvalidReply(f"There is no file or folder {origin} in the project.")
    is_folder = any(each != destination and is_within(each, destination) for each in tree.paths)
    if into or is_folder:
        destination = joined(destination, posixpath.basename(origin))
    if is_within(destination, origin):
        raise InvalidReply(f"{origin} cannot be moved onto or into itself.")
    moved = {each: destination + each.removeprefix(origin) for each in sorted(files)}
    if language_of(origin) == "python":
        name = posixpath.basename(location_of(destination))
        if language_of(destination) != "python":
            raise InvalidReply(f"End {destination} with .py for a module, or with / for a folder.")
        if keyword.iskeyword(name):
            raise InvalidReply(f"`{name}` is a keyword, so it cannot be a module's name.")
        if origin + "i" in tree.paths:
            moved[origin + "i"] = destination + "i"
    for old, new in moved.items():
        if not tree.visible(old):
            raise InvalidReply(f"{old} may hold secrets, so it is not moved.")
        if tree.read(tree.resolve(new)) is not None:
            raise InvalidReply(f"{new} already exists. Delete it first, or choose another path.")
    return moved


def _new_packages(tree: Snapshot, moved: dict[str, str]) -> dict[str, bytes | None]:
    """Give each new folder in a package an `__init__.py`, or packaging would leave it out."""
    folders = {posixpath.dirname(path) for path in tree.paths}
    added: dict[str, bytes | None] = {}
    for new in moved.values():
        missing, folder = [], posixpath.dirname(new)
        while folder and not any(is_within(each, folder) for each in folders):
            missing.append(joined(folder, "__init__.py"))
            folder = posixpath.dirname(folder)
        if folder and joined(folder, "__init__.py") in tree.paths and new.endswith(".py"):
            added |= {each: b"" for each in missing if each not in moved.values()}
    return added
