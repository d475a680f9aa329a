"""Finds the file for a block that names none."""

import re
from collections import defaultdict
from collections.abc import Sequence

from stepstack.core.errors import InvalidReply
from stepstack.edits.apply.pending_edits import PendingEdits
from stepstack.edits.definitions import languages
from stepstack.edits.definitions.items import CodeItem, ParsedCode, nested
from stepstack.edits.definitions.usage_examples import is_constant
from stepstack.edits.parse.forms import Block
from stepstack.edits.parse.labels import fits, sample_path
from stepstack.syntax.grammars import language_of, suffix_of
from stepstack.syntax.test_files import is_test_file

_TEST_NAME = re.compile(r"[Tt]est(?:_|[A-Z])")

LinesByFile = dict[str, Sequence[str]]
"""A block's lines by the file that they go to."""


def files_by_definition(block: Block, pending: PendingEdits, paths: Sequence[str]) -> LinesByFile:
    """Assign the block to the files among `paths` that define the same names, if any do."""
    snippets: dict[str, ParsedCode] = {}
    targets: dict[tuple[int, str], set[str]] = defaultdict(set)
    for path, text in pending.texts(
        [p for p in paths if language_of(p) and fits(block.language, p)]
    ):
        suffix = suffix_of(path)
        if suffix not in snippets:
            snippets[suffix] = languages.read_snippet(path, block.lines)
        items = [item for item in _named(snippets[suffix]) if item.name.rpartition(".")[2] in text]
        file = languages.read_file(path, text.split("\n")) if items else ParsedCode((), ())
        for item in items:
            if _defines(file, item):
                targets[item.start, item.name].add(path)
    if not targets:
        return {}
    tagged = language_of(sample_path(block.language))
    for key, found in targets.items():
        targets[key] = {path for path in found if language_of(path) == tagged} or found
    common = set.intersection(*targets.values())
    if len(common) == 1:
        return {common.pop(): block.lines}
    for (_, name), found in targets.items():
        if len(found) > 1:
            raise InvalidReply(
                f"`{name}` is defined in {', '.join(sorted(common or found)[:8])}. "
                "Put the path of the file that you mean on the line before the block."
            )
    starts = {start: found.pop() for (start, _), found in targets.items()}
    return _split(snippets[suffix_of(next(iter(starts.values())))], starts)


def file_for_new_code(block: Block, pending: PendingEdits) -> str | None:
    """Return the one file shown that could take the block's new definitions."""
    fitting = [p for p in pending.scope.shown or () if language_of(p) and fits(block.language, p)]
    names = defined_names(block, fitting[0]) if fitting else []
    are_tests = all(map(_TEST_NAME.match, names))
    found = [path for path in fitting if is_test_file(path) == are_tests]
    return found[0] if names and len(found) == 1 else None


def file_for_text(block: Block, pending: PendingEdits) -> str | None:
    """Return the one file shown, without definitions, of which the block is a new version."""
    lines = set(map(str.strip, block.lines))
    found = []
    for path, text in pending.texts(
        [p for p in pending.scope.shown or () if fits(block.language, p)]
    ):
        old = [line.strip() for line in text.split("\n") if line.strip()]
        is_version = 2 * sum(line in lines for line in old) > len(old) or (
            block.language and not old
        )
        if is_version and not languages.has_definitions(
            languages.read_file(path, text.split("\n"))
        ):
            found.append(path)
    return found[0] if len(found) == 1 else None


def defined_names(block: Block, path: str = "") -> list[str]:
    snippet = languages.read_snippet(path or sample_path(block.language or "py"), block.lines)
    return [item.name for item in snippet.items if item.defines]


def _named(snippet: ParsedCode) -> list[CodeItem]:
    definitions = [item for item in snippet.items if item.defines]
    return definitions or [item for item in snippet.items if is_constant(item)]


def _defines(file: ParsedCode, new: CodeItem) -> bool:
    top = [old for old in file.items if old.name == new.name and old.kind != "import"]
    if top and (not new.needs_class or top[0].needs_class):
        return True
    return any(
        member.name == new.name
        and member.kind == new.kind
        and (parent.kind != "function" or bool(new.indent))
        and (new.needs_class or parent.kind == "loose" or "self" not in member.signature)
        for parent, member in nested(file.items)
    )


def _split(snippet: ParsedCode, targets: dict[int, str]) -> LinesByFile:
    """Split a block that holds several files' code. An import starts the next file's part."""
    parts: dict[str, list[str]] = defaultdict(list)
    path, taken, cut = targets[min(targets)], 0, None
    for item in snippet.items:
        if item.kind == "import" and cut is None:
            cut = item.comment_start
        if item.start in targets:
            if targets[item.start] != path:
                stop = item.comment_start if cut is None else cut
                parts[path] += snippet.lines[taken:stop]
                path, taken = targets[item.start], stop
            cut = None
    parts[path] += snippet.lines[taken:]
    return dict(parts)
