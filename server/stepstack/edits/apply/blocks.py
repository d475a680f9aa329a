"""Decides what each fenced block is: a whole file, definitions, or an illustration."""

import re
from collections.abc import Iterable, Sequence

from stepstack.core.errors import InvalidReply
from stepstack.edits.apply import infer_path
from stepstack.edits.apply.edit_buffer import Draft
from stepstack.edits.apply.matching import places_of
from stepstack.edits.apply.pending_edits import Drafts
from stepstack.edits.definitions import languages
from stepstack.edits.definitions.examples import is_constant
from stepstack.edits.definitions.items import Source
from stepstack.edits.definitions.splice import splice_definitions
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


def named_file(block: Block, drafts: Drafts) -> str | None:
    """None if the label is no path after all, or the block is not that file's text."""
    written = block.label.path
    if not written:
        # A file with an unusual name is recognised when it is all that the line says.
        exact = [name for name in block.label.mentions[-1:] if name in drafts.tree.paths]
        return exact[0] if exact else None
    path = drafts.resolve(written)
    is_code = language_of(labels.sample_path(block.language))
    if language_of(path) and not is_code and block.lines and _COMMAND.match(block.lines[0]):
        return None
    if drafts.exists(path):
        return path
    if is_code and not language_of(path) and _SYMBOL.fullmatch(written) and _names_symbol(block):
        return None
    alike = [real for real in drafts.spelled_like(path) if len(real) >= len(path)]
    if len(alike) == 1 and (
        alike[0].casefold() == path.casefold() or _continues(block, alike[0], drafts)
    ):
        return alike[0]
    return path


def unnamed_parts(blocks: Sequence[Block], drafts: Drafts) -> dict[Block, infer_path.Parts]:
    """Homes for blocks that name no file. Those that get none are illustration."""
    meant = [block for block in blocks if not labels.introduces_example(block.label)]
    return _placed(meant, drafts) or (_placed(blocks, drafts) if len(meant) < len(blocks) else {})


def apply_block(block: Block, lines: Sequence[str], draft: Draft, drafts: Drafts) -> list[str]:
    """Returns notes for the model."""
    first = next(filter(str.strip, lines), "")
    if reasoning.OPENING.match(first) and not reasoning.OPENING.search(draft.text):
        raise InvalidReply(
            f"The block for {draft.path} starts with reasoning. Send only its content."
        )
    if draft.is_blank:
        draft.replace(0, len(draft.lines), lines)
        return []
    file = languages.read_file(draft.path, list(draft.lines))
    snippet = languages.read_snippet(draft.path, lines)
    is_code = languages.has_definitions(file) or _edits_constants(file, snippet)
    if is_code and not block.label.whole:
        return splice_definitions(draft, file, snippet)
    return _replace_whole(block, lines, draft, drafts)


def _replace_whole(block: Block, lines: Sequence[str], draft: Draft, drafts: Drafts) -> list[str]:
    path = draft.path
    if block.path_line and block.path_line == draft.lines[0]:
        gap = [line for line in draft.lines[1:2] if not line.strip()]
        lines = [block.path_line, *gap, *lines]
    is_ours = draft.original is None
    if block.label.excerpt or not (is_ours or drafts.scope.saw_all_of(path)):
        if places_of(lines, draft.lines):
            return []
        raise InvalidReply(
            f"You were not shown all of {path}, so a block cannot replace the whole file. "
            "Change it with a search block."
        )
    if not block.label.whole and not any(map(str.strip, lines)):
        raise InvalidReply(f"The block for {path} is empty. To empty the file, add `(whole file)`.")
    before = len(draft.lines)
    draft.replace(0, before, lines)
    if block.label.whole or 2 * len(lines) >= before:
        return []
    return [f"{path}: the block replaced the whole file, which had {before} lines."]


def _edits_constants(file: Source, snippet: Source) -> bool:
    """A module of settings is no flat script: constants that the block omits must stay."""
    declares = all(item.kind != "loose" for item in snippet.items)
    kept = {item.name for item in file.items if is_constant(item)}
    return (
        declares
        and any(map(is_constant, snippet.items))
        and bool(kept - {i.name for i in snippet.items})
    )


def _names_symbol(block: Block) -> bool:
    """`Cart.add` above a block looks like a path."""
    name = block.label.path.rpartition(".")[2]
    return bool(re.search(rf"\b{re.escape(name)}\s*\(", "\n".join(block.lines)))


def _continues(block: Block, path: str, drafts: Drafts) -> bool:
    """Is the block for that file, although its path lacks the folders?"""
    if _CREATES.search(block.label.sentence) or not infer_path.homes_by_name(block, drafts, [path]):
        return False
    names = set(infer_path.defined_names(block, path)) - {"main"}
    words = {word for _, text in drafts.texts([path]) for word in re.findall(r"\w+", text)}
    return path in (drafts.scope.shown or ()) or (bool(names) and names <= words)


def _known_home(block: Block, drafts: Drafts) -> infer_path.Parts:
    label = block.label
    candidates = [path for path in label.mentions[:-1] if _fits_tag(block, path)]
    mentioned = drafts.existing(candidates)
    if len(candidates) == 1 and not mentioned and _CREATES.search(label.sentence):
        return {drafts.resolve(candidates[0]): block.lines}
    if parts := infer_path.homes_by_name(block, drafts, mentioned):
        return parts
    if len(mentioned) == 1 and not labels.introduces_example(label):
        path = mentioned[0]
        if infer_path.defined_names(block, path) or label.whole or _REWRITES.search(label.sentence):
            return {path: block.lines}
    return infer_path.homes_by_name(block, drafts, drafts.paths())


def _fits_tag(block: Block, path: str) -> bool:
    return bool(suffix_of(path)) and labels.fits(block.language, path)


def _placed(blocks: Sequence[Block], drafts: Drafts) -> dict[Block, infer_path.Parts]:
    known = {block: parts for block in blocks if (parts := _known_home(block, drafts))}
    placed = {}
    for block in blocks:
        if block in known:
            placed[block] = known[block]
        elif path := _callers_home(block, known.values()) or infer_path.home_for_new(block, drafts):
            placed[block] = {path: block.lines}
    if not placed and len(blocks) == 1 and (path := infer_path.home_for_text(blocks[0], drafts)):
        placed[blocks[0]] = {path: blocks[0].lines}
    return placed


def _callers_home(block: Block, known: Iterable[infer_path.Parts]) -> str | None:
    """A helper goes with the block that calls it."""
    calls = [f"{name}(" for name in infer_path.defined_names(block)]
    callers = {
        path
        for parts in known
        for path, lines in parts.items()
        if any(call in line for call in calls for line in lines) and not is_test_file(path)
    }
    return callers.pop() if len(callers) == 1 else None
