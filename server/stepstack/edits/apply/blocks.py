"""Decides what each fenced block is: a whole file, definitions, or an illustration."""

import re
from collections.abc import Iterable, Sequence

from stepstack.core.errors import InvalidReply
from stepstack.edits.apply import infer_path
from stepstack.edits.apply.edit_buffer import EditBuffer
from stepstack.edits.apply.matching import find_lines
from stepstack.edits.apply.pending_edits import PendingEdits
from stepstack.edits.definitions import languages
from stepstack.edits.definitions.items import ParsedCode
from stepstack.edits.definitions.merge_definitions import merge_definitions
from stepstack.edits.definitions.usage_examples import is_constant
from stepstack.edits.parse import labels, reasoning
from stepstack.edits.parse.forms import Block
from stepstack.syntax.grammars import language_of, suffix_of
from stepstack.syntax.test_files import is_test_file

_CREATES = re.compile(r"\b(?:create|new|save|write|add a)\b", re.IGNORECASE)
_REWRITES = re.compile(
    r"\b(?:updated|full|complete|whole|entire|revised|rewritten)\b", re.IGNORECASE
)
_SYMBOL = re.compile(r"\w+(?:\.\w+)+|Node\.js")
_COMMAND = re.compile(r"\$ |>>> |python3? |pytest\b|pip |npm |node |go (?:run|test)|cargo ")


def named_file(block: Block, pending: PendingEdits) -> str | None:
    """Return the block's file, or None if its label is no path or it is not that file's text."""
    written = block.label.path
    if not written:
        # A file with an unusual name is recognised when it is all that the line says.
        exact = [name for name in block.label.mentions[-1:] if name in pending.tree.paths]
        return exact[0] if exact else None
    path = pending.resolve(written)
    is_code = language_of(labels.sample_path(block.language))
    if language_of(path) and not is_code and block.lines and _COMMAND.match(block.lines[0]):
        return None
    if pending.exists(path):
        return path
    if is_code and not language_of(path) and _SYMBOL.fullmatch(written) and _names_symbol(block):
        return None
    alike = [real for real in pending.spelled_like(path) if len(real) >= len(path)]
    if len(alike) == 1 and (
        alike[0].casefold() == path.casefold() or _belongs_to(block, alike[0], pending)
    ):
        return alike[0]
    return path


def unnamed_parts(
    blocks: Sequence[Block], pending: PendingEdits
) -> dict[Block, infer_path.LinesByFile]:
    """Choose a file for each block without a path. Ignore blocks that fit no file."""
    meant = [block for block in blocks if not labels.introduces_example(block.label)]
    return _placed(meant, pending) or (_placed(blocks, pending) if len(meant) < len(blocks) else {})


def apply_block(
    block: Block, lines: Sequence[str], buffer: EditBuffer, pending: PendingEdits
) -> list[str]:
    """Merge the block into the file, or replace the file with it. Return notes for the model."""
    first = next(filter(str.strip, lines), "")
    if reasoning.OPENING.match(first) and not reasoning.OPENING.search(buffer.text):
        raise InvalidReply(
            f"The block for {buffer.path} starts with reasoning. Send only its content."
        )
    if buffer.is_blank:
        buffer.replace(0, len(buffer.lines), lines)
        return []
    file = languages.read_file(buffer.path, list(buffer.lines))
    snippet = languages.read_snippet(buffer.path, lines)
    is_code = languages.has_definitions(file) or _edits_constants(file, snippet)
    if is_code and not block.label.whole:
        return merge_definitions(buffer, file, snippet)
    return _replace_whole(block, lines, buffer, pending)


def _replace_whole(
    block: Block, lines: Sequence[str], buffer: EditBuffer, pending: PendingEdits
) -> list[str]:
    path = buffer.path
    if block.path_line and block.path_line == buffer.lines[0]:
        gap = [line for line in buffer.lines[1:2] if not line.strip()]
        lines = [block.path_line, *gap, *lines]
    is_ours = buffer.original is None
    if block.label.excerpt or not (is_ours or pending.scope.saw_all_of(path)):
        if find_lines(lines, buffer.lines):
            return []
        raise InvalidReply(
            f"You were not shown all of {path}, so a block cannot replace the whole file. "
            "Change it with a search block."
        )
    if not block.label.whole and not any(map(str.strip, lines)):
        raise InvalidReply(f"The block for {path} is empty. To empty the file, add `(whole file)`.")
    before = len(buffer.lines)
    buffer.replace(0, before, lines)
    if block.label.whole or 2 * len(lines) >= before:
        return []
    return [f"{path}: the block replaced the whole file, which had {before} lines."]


def _edits_constants(file: ParsedCode, snippet: ParsedCode) -> bool:
    """Check whether the block sets only some constants of a module, whose others must stay."""
    declares = all(item.kind != "loose" for item in snippet.items)
    kept = {item.name for item in file.items if is_constant(item)}
    return (
        declares
        and any(map(is_constant, snippet.items))
        and bool(kept - {i.name for i in snippet.items})
    )


def _names_symbol(block: Block) -> bool:
    """Check whether the label is a name such as `Cart.add`, which only looks like a path."""
    name = block.label.path.rpartition(".")[2]
    return bool(re.search(rf"\b{re.escape(name)}\s*\(", "\n".join(block.lines)))


def _belongs_to(block: Block, path: str, pending: PendingEdits) -> bool:
    """Check whether the block is for that file, although its label lacks the folders."""
    if _CREATES.search(block.label.sentence) or not infer_path.files_by_definition(
        block, pending, [path]
    ):
        return False
    names = set(infer_path.defined_names(block, path)) - {"main"}
    words = {word for _, text in pending.texts([path]) for word in re.findall(r"\w+", text)}
    return path in (pending.scope.shown or ()) or (bool(names) and names <= words)


def _evident_files(block: Block, pending: PendingEdits) -> infer_path.LinesByFile:
    label = block.label
    candidates = [path for path in label.mentions[:-1] if _fits_tag(block, path)]
    mentioned = pending.existing(candidates)
    if len(candidates) == 1 and not mentioned and _CREATES.search(label.sentence):
        return {pending.resolve(candidates[0]): block.lines}
    if parts := infer_path.files_by_definition(block, pending, mentioned):
        return parts
    if len(mentioned) == 1 and not labels.introduces_example(label):
        path = mentioned[0]
        if infer_path.defined_names(block, path) or label.whole or _REWRITES.search(label.sentence):
            return {path: block.lines}
    return infer_path.files_by_definition(block, pending, pending.paths())


def _fits_tag(block: Block, path: str) -> bool:
    return bool(suffix_of(path)) and labels.fits(block.language, path)


def _placed(blocks: Sequence[Block], pending: PendingEdits) -> dict[Block, infer_path.LinesByFile]:
    known = {block: parts for block in blocks if (parts := _evident_files(block, pending))}
    placed = {}
    for block in blocks:
        if block in known:
            placed[block] = known[block]
        elif path := _file_of_caller(block, known.values()) or infer_path.file_for_new_code(
            block, pending
        ):
            placed[block] = {path: block.lines}
    if not placed and len(blocks) == 1 and (path := infer_path.file_for_text(blocks[0], pending)):
        placed[blocks[0]] = {path: blocks[0].lines}
    return placed


def _file_of_caller(block: Block, known: Iterable[infer_path.LinesByFile]) -> str | None:
    """Return the file of the one other block that calls this block's functions."""
    calls = [f"{name}(" for name in infer_path.defined_names(block)]
    callers = {
        path
        for parts in known
        for path, lines in parts.items()
        if any(call in line for call in calls for line in lines) and not is_test_file(path)
    }
    return callers.pop() if len(callers) == 1 else None
