"""Applies a reply to a snapshot: all of it, or none."""

from collections.abc import Sequence
from dataclasses import dataclass

from stepstack.core.changes import Contents
from stepstack.core.errors import InvalidReply
from stepstack.edits.apply import advice, blocks
from stepstack.edits.apply.edit_buffer import Draft
from stepstack.edits.apply.hunks import apply_hunks, hunk_of
from stepstack.edits.apply.infer_path import defined_names
from stepstack.edits.apply.matching import places_of
from stepstack.edits.apply.pending_edits import Drafts, Scope
from stepstack.edits.parse.elision import is_elision_comment, refuse_elisions
from stepstack.edits.parse.forms import Block, Edit, FileDiff, Label, SearchBlock
from stepstack.edits.parse.labels import introduces_example
from stepstack.edits.parse.reply import Reply, names_its_file
from stepstack.syntax.grammars import language_of
from stepstack.syntax.new_errors import new_syntax_errors
from stepstack.syntax.python_errors import is_well_formed
from stepstack.workspace.snapshot import Snapshot

__all__ = ["Applied", "Scope", "apply_reply"]

_MOST_FAULTS = 3


@dataclass(frozen=True)
class Applied:
    contents: Contents
    """Only the files that changed."""
    notes: tuple[str, ...] = ()
    """What was kept or left out, where the model may have meant otherwise."""


def apply_reply(reply: Reply, tree: Snapshot, scope: Scope) -> Applied:
    if not reply.has_edits:
        raise InvalidReply(
            "The reply holds no edit. Send a path line, then a fenced block of code."
        )
    drafts = Drafts(tree, scope)
    notes = [*reply.notes, *_apply_all(reply.edits, drafts)]
    for draft in drafts.open.values():
        refuse_elisions(draft.path, draft.original_lines, draft.lines)
        notes += _check_syntax(draft)
    contents = drafts.contents()
    if not contents:
        notes.append("The reply changes nothing: the files hold that text already.")
    return Applied(contents, tuple(dict.fromkeys(notes)))


def _apply_all(edits: Sequence[Edit], drafts: Drafts) -> list[str]:
    notes, unnamed = _apply_named(edits, drafts)
    # Files that were only echoed do not make the other blocks illustration.
    if not drafts.contents():
        fenced = [edit for edit in unnamed if isinstance(edit, Block)]
        placed = blocks.unnamed_parts(fenced, drafts)
        if not placed and len(fenced) == len(edits):
            raise InvalidReply(
                f"The block names no file, and matches no definition in {drafts.searched}. "
                "Put the file's path alone on the line before the opening fence."
            )
        for diff in (edit for edit in unnamed if isinstance(edit, FileDiff)):
            _apply_lines(diff, drafts)
        for block, parts in placed.items():
            for path, lines in parts.items():
                notes += _apply_block(block, path, lines, drafts)
        unnamed = [block for block in fenced if block not in placed]
    if any(map(_looks_like_an_edit, unnamed)):
        notes.append("A block without a path line was taken as an illustration, and not applied.")
    return notes


def _apply_named(edits: Sequence[Edit], drafts: Drafts) -> tuple[list[str], list[Edit]]:
    """Returns notes, and the edits that name no file. Several faults are reported at once."""
    notes: list[str] = []
    faults: list[str] = []
    unnamed: list[Edit] = []
    for edit in edits:
        try:
            if isinstance(edit, Block) and (path := blocks.named_file(edit, drafts)):
                notes += _apply_block(edit, path, edit.lines, drafts)
            elif not isinstance(edit, Block) and names_its_file(edit):
                _apply_lines(edit, drafts)
            else:
                unnamed.append(edit)
        except InvalidReply as refusal:
            faults.append(str(refusal))
        if len(faults) == _MOST_FAULTS:
            break
    if faults:
        again = ["Nothing was applied, so send every edit again."] if len(edits) > 1 else []
        raise InvalidReply("\n\n".join([*dict.fromkeys(faults), *again]))
    return notes, unnamed


def _looks_like_an_edit(edit: Edit) -> bool:
    if introduces_example(edit.label):
        return False
    return not isinstance(edit, Block) or bool(edit.label.mentions[:-1] or defined_names(edit))


def _apply_block(block: Block, path: str, lines: Sequence[str], drafts: Drafts) -> list[str]:
    draft = drafts.get(path)
    code = {line.strip() for line in lines if not is_elision_comment(line)} - {""}
    is_edited = draft.original is not None and tuple(draft.lines) != draft.original_lines
    if is_edited and code.issubset(map(str.strip, draft.original_lines)):
        # A model that quotes the old code after the new does not mean to undo its edit.
        untouched = Drafts(drafts.tree, drafts.scope).get(path)
        blocks.apply_block(block, lines, untouched, drafts)
        if tuple(untouched.lines) == untouched.original_lines:
            return []
    return blocks.apply_block(block, lines, draft, drafts)


def _apply_lines(edit: SearchBlock | FileDiff, drafts: Drafts) -> None:
    if isinstance(edit, SearchBlock):
        wanted = edit.lines[: edit.dividers[0]]
        draft = _draft_for(edit.label, wanted, drafts, creates=not any(map(str.strip, wanted)))
        apply_hunks(draft, [hunk_of(edit, draft.path, draft.lines)])
        return
    wanted = edit.hunks[0].before if edit.hunks else ()
    creates = edit.creates or (bool(edit.hunks) and not wanted and not edit.move_to)
    draft = _draft_for(edit.label, wanted, drafts, creates=creates)
    if edit.creates and not draft.is_blank:
        raise InvalidReply(f"{draft.path} exists already, so it cannot be added. Edit it instead.")
    if edit.creates:
        draft.replace(0, 0, ())
    apply_hunks(draft, edit.hunks)
    if edit.deletes:
        drafts.delete(draft.path)
    elif edit.move_to and (to := drafts.resolve(edit.move_to)) != draft.path:
        drafts.move(draft.path, to)


def _draft_for(label: Label, wanted: Sequence[str], drafts: Drafts, *, creates: bool) -> Draft:
    if label.path:
        path = drafts.resolve(label.path)
        if creates or drafts.exists(path):
            return drafts.get(path)
        alike = drafts.spelled_like(path)
        if len(alike) == 1 and wanted:
            return drafts.get(alike[0])
        raise drafts.missing(path)
    if mentioned := drafts.existing(label.mentions):
        holding = _holding(wanted, mentioned, drafts) if len(mentioned) > 1 else []
        return drafts.get((holding or mentioned)[0])
    holding = _holding(wanted, drafts.paths(), drafts)
    if len(holding) == 1:
        return drafts.get(holding[0])
    where = ", ".join(holding[:8]) if holding else f"no file of {drafts.searched}"
    raise InvalidReply(
        f"An edit names no file, and its lines are in {where}. "
        "Put the file's path alone on the line before it."
    )


def _holding(wanted: Sequence[str], paths: Sequence[str], drafts: Drafts) -> list[str]:
    word = max((word for line in wanted for word in line.split()), key=len, default="")
    texts = drafts.texts(paths if word else ())
    return [path for path, text in texts if word in text and places_of(wanted, text.split("\n"))]


def _check_syntax(draft: Draft) -> list[str]:
    """Refuses what does not parse. An error such as a repeated argument is left to the checks."""
    if not draft.exists or tuple(draft.lines) == draft.original_lines:
        return []
    errors = new_syntax_errors(draft.path, draft.original, draft.text)
    if not errors:
        return []
    line, message = errors[0].line, errors[0].message
    if language_of(draft.path) == "python" and is_well_formed(draft.text, errors[0]):
        return [f"{draft.path} will not compile: line {line}: {message}."]
    raise InvalidReply(
        f"The edit would give {draft.path} a syntax error on line {line}: {message}. "
        f"The lines there would be:\n{advice.quoted(draft.lines[max(line - 4, 0) : line + 2])}"
    )
