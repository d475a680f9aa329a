"""Applies a reply to a snapshot: all of it, or none."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from stepstack.core.changes import Contents
from stepstack.core.errors import InvalidReply
from stepstack.edits.apply import blocks, explanations
from stepstack.edits.apply.edit_buffer import EditBuffer
from stepstack.edits.apply.hunks import apply_hunks, hunk_of
from stepstack.edits.apply.infer_path import defined_names
from stepstack.edits.apply.matching import find_lines
from stepstack.edits.apply.pending_edits import PendingEdits, Scope
from stepstack.edits.parse.elision import is_elision_comment, refuse_elisions
from stepstack.edits.parse.forms import Block, Edit, FileDiff, Label, SearchBlock
from stepstack.edits.parse.labels import introduces_example
from stepstack.edits.parse.reply import Reply, names_its_file
from stepstack.syntax.grammars import language_of
from stepstack.syntax.new_errors import may_be_overruled, new_syntax_errors
from stepstack.syntax.notebooks import is_notebook
from stepstack.syntax.python_errors import is_well_formed
from stepstack.workspace.snapshot import Snapshot

__all__ = ["Applied", "Scope", "apply_reply"]

_MOST_ERRORS = 3


@dataclass(frozen=True)
class Applied:
    contents: Contents
    """Only the files that changed."""
    notes: tuple[str, ...] = ()
    """What was kept or left out, where the model may have meant otherwise."""


def apply_reply(reply: Reply, tree: Snapshot, scope: Scope) -> Applied:
    """Return the files as the reply leaves them. Raise InvalidReply if any edit cannot apply."""
    if not reply.has_edits:
        raise InvalidReply(
            "The reply holds no edit. Send a path line, then a fenced block of code."
        )
    pending = PendingEdits(tree, scope)
    try:
        return _apply(reply, pending)
    except InvalidReply:
        # A reply from elsewhere may quote a notebook's JSON. Our own models see only its cells.
        if scope.shown is None and any(map(is_notebook, pending.open)):
            with suppress(InvalidReply):
                return _apply(reply, PendingEdits(tree, scope, as_cells=False))
        raise


def _apply(reply: Reply, pending: PendingEdits) -> Applied:
    notes = [*reply.notes, *_apply_all(reply.edits, pending)]
    for buffer in pending.open.values():
        refuse_elisions(buffer.path, buffer.original_lines, buffer.lines)
        notes += _check_syntax(buffer, pending.scope)
    contents = pending.contents()
    if not contents:
        notes.append("The reply changes nothing: the files hold that text already.")
    return Applied(contents, tuple(dict.fromkeys(notes)))


def _apply_all(edits: Sequence[Edit], pending: PendingEdits) -> list[str]:
    notes, unnamed = _apply_named(edits, pending)
    # Files that were only echoed do not make the other blocks illustration.
    if not pending.contents():
        fenced = [edit for edit in unnamed if isinstance(edit, Block)]
        placed = blocks.unnamed_parts(fenced, pending)
        if not placed and len(fenced) == len(edits) and (path := fenced[0].label.path):
            raise InvalidReply(
                f"The block under {path} does not look like the text of a file of that name. "
                f"If it is, write `{path} (whole file)` above it."
            )
        if not placed and len(fenced) == len(edits):
            raise InvalidReply(
                f"The block names no file, and matches no definition in {pending.searched}. "
                "Put the file's path alone on the line before the opening fence."
            )
        for diff in (edit for edit in unnamed if isinstance(edit, FileDiff)):
            _apply_lines(diff, pending)
        for block, parts in placed.items():
            for path, lines in parts.items():
                notes += _apply_block(block, path, lines, pending)
        unnamed = [block for block in fenced if block not in placed]
    if any(map(_looks_like_an_edit, unnamed)):
        notes.append("A block without a path line was taken as an illustration, and not applied.")
    return notes + [
        f"The block under {edit.label.path} is not that file's text, so it was not applied."
        for edit in unnamed
        if edit.label.path and not _looks_like_an_edit(edit)
    ]


def _apply_named(edits: Sequence[Edit], pending: PendingEdits) -> tuple[list[str], list[Edit]]:
    """Apply the edits that name a file. Return notes and the other edits, or raise all errors."""
    notes: list[str] = []
    errors: list[str] = []
    unnamed: list[Edit] = []
    for edit in edits:
        try:
            if isinstance(edit, Block) and (path := blocks.named_file(edit, pending)):
                notes += _apply_block(edit, path, edit.lines, pending)
            elif not isinstance(edit, Block) and names_its_file(edit):
                _apply_lines(edit, pending)
            else:
                unnamed.append(edit)
        except InvalidReply as error:
            errors.append(str(error))
        if len(errors) == _MOST_ERRORS:
            break
    if errors:
        again = ["Nothing was applied, so send every edit again."] if len(edits) > 1 else []
        raise InvalidReply("\n\n".join([*dict.fromkeys(errors), *again]))
    return notes, unnamed


def _looks_like_an_edit(edit: Edit) -> bool:
    if introduces_example(edit.label):
        return False
    return not isinstance(edit, Block) or bool(edit.label.mentions[:-1] or defined_names(edit))


def _apply_block(block: Block, path: str, lines: Sequence[str], pending: PendingEdits) -> list[str]:
    buffer = pending.get(path)
    code = {line.strip() for line in lines if not is_elision_comment(line)} - {""}
    is_edited = buffer.original is not None and tuple(buffer.lines) != buffer.original_lines
    if is_edited and code.issubset(map(str.strip, buffer.original_lines)):
        # A model that quotes the old code after the new does not mean to undo its edit.
        untouched = PendingEdits(pending.tree, pending.scope).get(path)
        blocks.apply_block(block, lines, untouched, pending)
        if tuple(untouched.lines) == untouched.original_lines:
            return []
    return blocks.apply_block(block, lines, buffer, pending)


def _apply_lines(edit: SearchBlock | FileDiff, pending: PendingEdits) -> None:
    if isinstance(edit, SearchBlock):
        wanted = edit.lines[: edit.dividers[0]]
        buffer = _draft_for(edit.label, wanted, pending, creates=not any(map(str.strip, wanted)))
        apply_hunks(buffer, [hunk_of(edit, buffer.path, buffer.lines)])
        return
    wanted = edit.hunks[0].before if edit.hunks else ()
    creates = edit.creates or (bool(edit.hunks) and not wanted and not edit.move_to)
    buffer = _draft_for(edit.label, wanted, pending, creates=creates)
    if edit.creates and not buffer.is_blank:
        raise InvalidReply(f"{buffer.path} exists already, so it cannot be added. Edit it instead.")
    if edit.creates:
        buffer.replace(0, 0, ())
    apply_hunks(buffer, edit.hunks)
    if edit.deletes:
        pending.delete(buffer.path)
    elif edit.move_to and (to := pending.resolve(edit.move_to)) != buffer.path:
        pending.move(buffer.path, to)


def _draft_for(
    label: Label, wanted: Sequence[str], pending: PendingEdits, *, creates: bool
) -> EditBuffer:
    if label.path:
        path = pending.resolve(label.path)
        if creates or pending.exists(path):
            return pending.get(path)
        alike = pending.spelled_like(path)
        if len(alike) == 1 and wanted:
            return pending.get(alike[0])
        raise pending.missing(path)
    if mentioned := pending.mentioned(label):
        holding = _holding(wanted, mentioned, pending) if len(mentioned) > 1 else []
        return pending.get((holding or mentioned)[0])
    holding = _holding(wanted, pending.paths(), pending)
    if len(holding) == 1:
        return pending.get(holding[0])
    where = ", ".join(holding[:8]) if holding else f"no file of {pending.searched}"
    raise InvalidReply(
        f"An edit names no file, and its lines are in {where}. "
        "Put the file's path alone on the line before it."
    )


def _holding(wanted: Sequence[str], paths: Sequence[str], pending: PendingEdits) -> list[str]:
    word = max((word for line in wanted for word in line.split()), key=len, default="")
    texts = pending.texts(paths if word else ())
    return [path for path, text in texts if word in text and find_lines(wanted, text.split("\n"))]


def _check_syntax(buffer: EditBuffer, scope: Scope) -> list[str]:
    """Refuse code that does not parse. Return a note for code that only fails to compile."""
    if not buffer.exists or tuple(buffer.lines) == buffer.original_lines:
        return []
    errors = new_syntax_errors(buffer.path, buffer.original, buffer.text)
    if not errors:
        return []
    if may_be_overruled(buffer.path) and scope.compiler_accepts(buffer.path, buffer.text):
        return []
    line, message = errors[0].line, errors[0].message
    if language_of(buffer.path) == "python" and is_well_formed(buffer.text, errors[0]):
        return [f"{buffer.path} will not compile: line {line}: {message}."]
    around = explanations.quoted(buffer.lines[max(line - 4, 0) : line + 2])
    raise InvalidReply(
        f"The edit would give {buffer.path} a syntax error on line {line}: {message}. "
        f"The lines there would be:\n{around}"
    )
