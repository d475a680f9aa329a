"""Decides what each fenced block is: a whole file, definitions, or an illustration."""

import re
from collections.abc import Iterable, Sequence

from stepstack.core.errors import InvalidReply
from stepstack.edits.apply import garbled, infer_path, versions
from stepstack.edits.apply.edit_buffer import EditBuffer
from stepstack.edits.apply.hunks import apply_hunks
from stepstack.edits.apply.matching import find_lines
from stepstack.edits.apply.pending_edits import PendingEdits
from stepstack.edits.definitions import languages
from stepstack.edits.definitions.by_indentation import function_splices, functions_in
from stepstack.edits.definitions.items import ParsedCode
from stepstack.edits.definitions.merge_definitions import (
    apply_splices,
    merge_definitions,
)
from stepstack.edits.definitions.usage_examples import is_constant
from stepstack.edits.lost_lines import has_content
from stepstack.edits.parse import diffs, labels, reasoning
from stepstack.edits.parse.elision import refuse_elisions
from stepstack.edits.parse.forms import Block
from stepstack.syntax.grammars import language_of, suffix_of
from stepstack.syntax.makefiles import is_makefile, recipes_without_tabs
from stepstack.syntax.test_files import is_test_file

_CREATES = re.compile(r"\b(?:create|new|save|write|add a)\b", re.IGNORECASE)
_REWRITES = re.compile(
    r"\b(?:updated|full|complete|whole|entire|revised|rewritten)\b", re.IGNORECASE
)
_SYMBOL = re.compile(r"\w+(?:\.\w+)+|Node\.js")
_BEFORE_A_NAME = re.compile(
    r"(?:^|[^\w ]|\b(?:create|add|write|save|new|file|module|script|test|class|component|called"
    r"|named|a|an|the|as|at|in|into|to|under|for|of|is|and)) *$",
    re.IGNORECASE,
)


def named_file(block: Block, pending: PendingEdits) -> str | None:
    """Return the block's file, or None if its label is no path or it is not that file's text."""
    written = block.label.path
    if not written:
        # A file with an unusual name is recognised when it is all that the line says.
        exact = [name for name in block.label.mentions[-1:] if name in pending.tree.paths]
        return exact[0] if exact and not _is_command(block, exact[0], pending) else None
    path = pending.resolve(written)
    if _is_command(block, path, pending):
        return None
    if pending.exists(path):
        return path
    is_code = language_of(labels.sample_path(block.language))
    if is_code and not language_of(path) and _SYMBOL.fullmatch(written) and _names_symbol(block):
        return None
    alike = [real for real in pending.spelled_like(path) if len(real) >= len(path)]
    if len(alike) == 1 and (
        alike[0].casefold() == path.casefold() or _belongs_to(block, alike[0], pending)
    ):
        return alike[0]
    says_new = written.startswith("./") or re.search(r"(?i)\bcreat|new file", block.label.sentence)
    return path if says_new or not alike else _file_in_a_folder(block, path, alike, pending)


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
    lines = buffer.without_bom(lines)
    garbled.refuse_garbled(buffer.path, buffer.lines, lines)
    if is_makefile(buffer.path):
        for number in recipes_without_tabs(lines):
            lines[number] = "\t" + lines[number].lstrip(" ")
    if buffer.is_blank:
        buffer.replace(0, len(buffer.lines), lines)
        return []
    if garbled.is_bare_diff(buffer.path, buffer.lines, lines):
        apply_hunks(buffer, diffs.read_hunks(lines))
        return []
    file = languages.read_file(buffer.path, list(buffer.lines))
    snippet = languages.read_snippet(buffer.path, lines)
    is_code = languages.has_definitions(file) or _only_declares(file, snippet)
    if is_code and not block.label.whole:
        return merge_definitions(buffer, file, snippet, pending.scope.compiler_accepts)
    return _apply_text(block, lines, buffer, pending)


def _apply_text(
    block: Block, lines: Sequence[str], buffer: EditBuffer, pending: PendingEdits
) -> list[str]:
    """Replace the file if the block is a new version of it. Otherwise merge it, or refuse."""
    path = buffer.path
    if block.path_line and block.path_line == buffer.lines[0]:
        gap = [line for line in buffer.lines[1:2] if not line.strip()]
        lines = [block.path_line, *gap, *lines]
    is_ours = buffer.original is None
    if block.label.excerpt or not (is_ours or pending.scope.saw_all_of(path)):
        if find_lines(lines, buffer.lines):
            return []
        if not block.label.whole and _merge_functions(buffer, lines):
            return []
        raise InvalidReply(
            f"You were not shown all of {path}, so a block cannot replace the whole file. "
            "Change it with a search block."
        )
    if not block.label.whole:
        if not any(map(str.strip, lines)):
            raise InvalidReply(
                f"The block for {path} is empty. To empty the file, add `(whole file)`."
            )
        # Prose may be rewritten from scratch, so there only the instruction can tell.
        is_asked_for = labels.is_prose(path) and pending.scope.asks_to_rewrite(path)
        is_new_text = is_asked_for and not {*filter(str.strip, lines)} & {*buffer.lines}
        if not is_new_text and (lost := versions.first_lost_line(path, buffer.lines, lines)):
            return _apply_part(buffer, lines, lost)
    before = len(buffer.lines)
    buffer.replace(0, before, lines)
    if block.label.whole or 2 * len(lines) >= before:
        return []
    return [f"{path}: the block replaced the whole file, which had {before} lines."]


def _apply_part(buffer: EditBuffer, lines: Sequence[str], lost: str) -> list[str]:
    path = buffer.path
    remedy = (
        "Change part of a file with a search block, or write "
        f"`{path} (whole file)` above the block to replace all of it."
    )
    if find_lines(lines, buffer.lines):
        return [f"{path}: the block only repeats part of the file, so nothing changed. {remedy}"]
    if _merge_functions(buffer, lines):
        return [f"{path}: the block's functions were merged, and the rest of the file was kept."]
    refuse_elisions(path, buffer.lines, lines)
    raise InvalidReply(
        f"The block for {path} is not the whole file: `{lost.strip()[:100]}` and perhaps more "
        f"would be lost. {remedy}"
    )


def _merge_functions(buffer: EditBuffer, lines: Sequence[str]) -> bool:
    """Merge a block of functions without a parser. Return False if it is no such block."""
    splices = function_splices(buffer.path, buffer.lines, lines)
    apply_splices(buffer, splices)
    return bool(splices)


def _is_command(block: Block, path: str, pending: PendingEdits) -> bool:
    if block.label.whole:
        return False
    text = "".join(text for _, text in pending.texts([path]))
    return garbled.is_command(path, block.language, text.splitlines(), block.lines)


def _file_in_a_folder(block: Block, path: str, alike: list[str], pending: PendingEdits) -> str:
    """Choose between a new file and those of its name in other folders, by what the block holds."""
    sent = {line.strip() for line in block.lines if has_content(line)}
    keys = {*map(versions.key_of, sent), *(f.name for f in functions_in(path, block.lines))}
    same, related = [], []
    for real, text in pending.texts(alike):
        lines = text.split("\n")
        old = {line.strip() for line in lines if has_content(line)}
        if 2 * len(old & sent) > max(len(old), len(sent)):
            same.append(real)
        old_keys = {*map(versions.key_of, old), *(f.name for f in functions_in(real, lines))}
        is_shown = real in (pending.scope.shown or ()) and not language_of(real)
        if sent and (is_shown or 3 * len(keys & old_keys) >= len(keys)):
            related.append(real)
    if len(same) == 1 and "/" not in path:
        return same[0]
    if candidates := same or (related if "/" not in path else []):
        raise InvalidReply(
            f"{path} does not exist, and the block may be meant for {' or '.join(candidates[:5])}. "
            f"Write that file's full path, or `./{path}` to create a new file."
        )
    return path


def _only_declares(file: ParsedCode, snippet: ParsedCode) -> bool:
    """Check whether a block for a file without definitions only adds some, or sets constants."""
    if not file.items or any(item.kind in ("loose", "main") for item in snippet.items):
        return False
    sent = {item.name for item in snippet.items}
    omits_constants = any(is_constant(item) and item.name not in sent for item in file.items)
    if omits_constants and any(map(is_constant, snippet.items)):
        return True
    return any(item.defines for item in snippet.items) and not snippet.broken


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
    mentioned = [path for path in pending.mentioned(label) if _fits_tag(block, path)]
    if len(candidates) == 1 and not mentioned and _CREATES.search(label.sentence):
        _refuse_cut_name(label.sentence, candidates[0])
        return {pending.resolve(candidates[0]): block.lines}
    if parts := infer_path.files_by_definition(block, pending, mentioned):
        return parts
    if len(mentioned) == 1 and not labels.introduces_example(label):
        path = mentioned[0]
        if infer_path.defined_names(block, path) or label.whole or _REWRITES.search(label.sentence):
            return {path: block.lines}
    return infer_path.files_by_definition(block, pending, pending.paths())


def _refuse_cut_name(sentence: str, name: str) -> None:
    """Refuse a new file's name if the word before it may be part of it."""
    before = sentence.partition(name)[0]
    if not _BEFORE_A_NAME.search(before) and ("/" not in name or before.split()[-1].istitle()):
        raise InvalidReply(
            f"It is not clear whether the new file is `{name}` or `{before.split()[-1]} {name}`. "
            "Put its path in backticks, alone on the line before the block."
        )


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
