"""Reads a reply into its prose, its edits and its plan."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise

from stepstack.core.errors import InvalidReply
from stepstack.core.text import printable, with_lf
from stepstack.edits.parse import diffs, labels, reasoning
from stepstack.edits.parse.fence_content import (
    REPLACE,
    SEARCH,
    blocks_in,
    content_path,
    may_edit,
    wraps_edits,
)
from stepstack.edits.parse.fences import Fence, closing_line, fence_in, unindented
from stepstack.edits.parse.forms import Block, Edit, Label, SearchBlock
from stepstack.syntax.grammars import language_of, suffix_of

LARGEST_REPLY = 2 * 1024 * 1024
_DIVIDER = re.compile(r"\s*+={4,9}\s*")
_FENCE_AFTER_TEXT = re.compile(r"([^`]*+(?:`[^`]++`[^`]*+)*+)(```\w+)\s*")
_LABEL_REACH = 4  # Lines of prose between a heading that names a file and its block.
_MISSING_SEARCH = "A block ends with `>>>>>>> REPLACE` but has no `<<<<<<< SEARCH` line"


@dataclass(frozen=True)
class Reply:
    prose: str
    plan: str | None
    edits: tuple[Edit, ...]
    notes: tuple[str, ...] = ()

    @property
    def has_edits(self) -> bool:
        return bool(self.edits)


def parse_reply(text: str) -> Reply:
    if len(text) > LARGEST_REPLY or len(text.encode("utf-8", "replace")) > LARGEST_REPLY:
        raise InvalidReply("The reply is over the limit of 2 MB. Send the change in smaller parts.")
    return _ReplyReader(reasoning.without_chat_tokens(printable(with_lf(text)))).read()


def opens_edit(line: str, line_before: str) -> bool:
    """Return whether a line of an unfinished reply clearly opens an edit or a plan."""
    if not (fence := fence_in(line)):
        return bool(SEARCH.fullmatch(line) or diffs.PATCH_START.match(line))
    language, inline = labels.read_info(fence.info)
    return language in ("plan", "diff") or bool(inline.path or labels.label_in(line_before).path)


def names_its_file(edit: Edit) -> bool:
    return bool(edit.label.path) or isinstance(edit, SearchBlock)


class _ReplyReader:
    """Reads a reply line by line. Each `_read_` method consumes what starts at the line."""

    def __init__(self, text: str) -> None:
        self.lines = text.split("\n")
        self.number = 0
        self.unclosed_tags: set[str] = set()
        self.reasoning_ended = False
        self.edits_before_stray_tag = 0
        self._reset()

    def _reset(self) -> None:
        self.prose: list[str] = []
        self.edits: list[Edit] = []
        self.plans: list[str] = []
        self.errors: list[str] = []
        """Held back until the end, since they may turn out to be in reasoning."""
        self.stray_replace = False
        self.recent: list[str] = []
        """The lines of prose since the last block."""
        self.in_wrapper = False
        self.in_markdown = False
        """Some models fence the entire reply."""

    def read(self) -> Reply:
        while self.number < len(self.lines):
            try:
                self._read_next()
            except InvalidReply as error:
                self.errors.append(str(error))
        self._check_ending()
        if 0 < self.edits_before_stray_tag < len(self.edits):
            self.errors.append(
                "The reply has edits on both sides of a second closing tag for reasoning, so it is "
                "not clear which are drafts. Send only the edits."
            )
        plan = self.plans[-1] if self.plans else None
        # A model that is stuck in a loop sends one block over and over.
        later = (e for last, e in pairwise(self.edits) if e != last or not isinstance(e, Block))
        fresh = [*self.edits[:1], *later]
        edits = tuple(edit for edit in fresh if may_edit(edit, beside_plan=plan is not None))
        if self.stray_replace and not any(map(names_its_file, edits)):
            self.errors.append(f"{_MISSING_SEARCH}. Send it again with all three markers.")
        if self.errors:
            raise InvalidReply(self.errors[0])
        notes = (f"{_MISSING_SEARCH}, so it was not applied.",) * self.stray_replace
        return Reply(re.sub(r"\n{3,}", "\n\n", "\n".join(self.prose)).strip(), plan, edits, notes)

    def _read_next(self) -> None:
        line = self.lines[self.number]
        if SEARCH.fullmatch(line):
            self._read_search_block()
        elif diffs.PATCH_START.match(line):
            self._read_patch()
        elif fence := fence_in(line):
            self._read_fence(fence)
        elif diffs.starts_diff(self.lines, self.number):
            self._read_unfenced_diff()
        elif not self._read_reasoning(line):
            self._read_prose(line)

    def _read_prose(self, line: str) -> None:
        line = reasoning.MESSAGE_HEADER.sub("", line) if "<|" in line else line
        if "```" in line and (joined := _FENCE_AFTER_TEXT.fullmatch(line)):
            line, self.lines[self.number] = joined.groups()
        else:
            self.number += 1
        self.stray_replace |= bool(REPLACE.fullmatch(line))
        self.prose.append(line)
        if line.strip():
            self.recent.append(line)

    def _read_reasoning(self, line: str) -> bool:
        opening = reasoning.OPENING.search(line)
        strays = reasoning.closing_tags(line, opening.start() if opening else len(line))
        if strays:
            self._read_closing_tag(line, strays[0])
            return True
        if opening is None:
            return False
        before = line[: opening.start()]
        tag = opening[0].lower()
        end = None if tag in self.unclosed_tags else reasoning.end_of(tag, self.lines, self.number)
        if end:
            self.prose.append(before)
            self.reasoning_ended = True
            self.number, column = end
            self.lines[self.number] = self.lines[self.number][column:]
            return True
        self.unclosed_tags.add(tag)
        if before.strip() and line[opening.end() :].startswith(" "):
            return False  # A sentence about the tag.
        self.number = len(self.lines)
        raise InvalidReply(
            "The reply was cut off inside its reasoning. Think less, then send the edit."
        )

    def _read_closing_tag(self, line: str, tag: re.Match[str]) -> None:
        """Some servers put the opening tag in the prompt. Some models repeat the closing tag."""
        self.lines[self.number] = line[tag.end() :]
        if self.reasoning_ended:
            self.prose.append(line[: tag.start()])
            self.edits_before_stray_tag = len(self.edits)
        elif not self.edits or any(map(str.strip, self.lines[self.number :])):
            self._reset()
        self.reasoning_ended = True

    def _label(self) -> Label:
        """Return the label that the recent prose gives the next block, and forget that prose."""
        recent, self.recent = self.recent[-_LABEL_REACH:], []
        label = labels.label_in(recent[-1]) if recent else Label()
        if label.path:
            while self.prose and (self.prose[-1] == recent[-1] or not self.prose[-1].strip()):
                self.prose.pop()
        elif not labels.introduces_example(label):
            for line in reversed(recent[:-1]):
                earlier = labels.label_in(line)
                is_item = line.lstrip().startswith(("- ", "* "))
                if earlier.path and not is_item and set(label.mentions[:-1]) <= {earlier.path}:
                    return replace(earlier, whole=earlier.whole or label.whole)
        return label

    def _read_search_block(self) -> None:
        opening, label = self.lines[self.number], self._label()
        start = self.number + 1
        stop = self._find(start, REPLACE, unless=SEARCH)
        if stop is None:
            raise InvalidReply(
                f"The search block for {label.path or 'a file'} was cut off: it has no "
                "`>>>>>>> REPLACE` line. Send the complete block."
            )
        indent = len(opening) - len(opening.lstrip())
        lines = unindented(self.lines[start:stop], Fence(indent, "", ""))
        dividers = [n for n, line in enumerate(lines) if _DIVIDER.fullmatch(line)]
        exact = [n for n in dividers if lines[n].rstrip() == "=" * (opening.count("<") or 7)]
        if not dividers:
            raise InvalidReply(
                "A search block has no `=======` line between its old and new lines."
            )
        previous = self.edits[-1] if self.edits else None
        if not label.path and isinstance(previous, SearchBlock):
            label = replace(label, mentions=(*label.mentions, *_candidates(previous.label)))
        self.edits.append(SearchBlock(label, tuple(lines), tuple(exact or dividers)))
        self.in_wrapper &= "```" not in self.lines[stop]

    def _read_patch(self) -> None:
        start = self.number + 1
        indent = len(self.lines[self.number]) - len(self.lines[self.number].lstrip())
        self.recent = []
        stop = self._find(start, diffs.PATCH_END, unless=diffs.PATCH_START)
        if stop is None:
            raise InvalidReply(
                "The patch was cut off: it has no `*** End Patch` line. Send all of it."
            )
        self.edits += diffs.read_patch(unindented(self.lines[start:stop], Fence(indent, "", "")))

    def _find(self, start: int, closer: re.Pattern[str], unless: re.Pattern[str]) -> int | None:
        """Return the closing line, if any, and move past it or to where the block broke off."""
        reasoning_ends = None
        for number in range(start, len(self.lines)):
            line = self.lines[number]
            if closer.match(line):
                self.number = number + 1
                return number
            if unless.match(line):
                self.number = reasoning_ends or number
                return None
            if reasoning.CLOSING.fullmatch(line.strip()):
                reasoning_ends = number
        self.number = reasoning_ends or len(self.lines)
        return None

    def _read_unfenced_diff(self) -> None:
        start, self.number = self.number, diffs.unfenced_end(self.lines, self.number + 1)
        ends_reply = self.number == len(self.lines)
        found = diffs.read_diff(
            self.lines[start : self.number], self._label(), ends_reply=ends_reply
        )
        mid_line = ends_reply and self.lines[-1]
        is_short = found and found[-1].hunks and found[-1].hunks[-1].short
        if mid_line and (is_short or self.lines[-1].rstrip() == "+"):
            raise InvalidReply("The reply was cut off inside a diff. Send the complete diff.")
        self.edits += found

    def _read_fence(self, fence: Fence) -> None:
        self.number += 1
        start = self.number
        language, inline = labels.read_info(fence.info)
        outer = labels.label_in(self.recent[-1]) if self.recent else Label()
        if (self.in_wrapper or self.in_markdown) and not fence.info and not outer.path:
            self.in_markdown &= self.in_wrapper
            self.in_wrapper = False
            return
        self.in_wrapper = wraps_edits(self.lines, start, inline.path or outer.path)
        if self.in_wrapper:
            if language in ("markdown", "md") and not (outer.path or inline.path):
                self.in_wrapper, self.in_markdown = False, True
            self.recent += [inline.path] if inline.path else []
            return
        label = self._label()
        label = replace(inline, whole=inline.whole or label.whole) if inline.path else label
        is_diff = self._holds_diff(start, language, label)
        stop = closing_line(
            self.lines, start, fence, "block.diff" if is_diff else content_path(language, label)
        )
        tag = reasoning.ends_among(self.lines, start, stop or len(self.lines))
        if tag and not self.reasoning_ended:
            self.number = tag
            return
        if stop is None:
            self.number = len(self.lines)
            if fence.info or label.path or any(line.strip() for line in self.lines[start:]):
                raise InvalidReply(
                    f"The reply was cut off: the block for {label.path or 'the last edit'} has no "
                    "closing fence. Send it complete, in four backticks if it holds fences itself."
                )
            return
        self.number = stop + 1
        lines = unindented(self.lines[start:stop], fence)
        if language == "plan":
            self.plans.append("\n".join(lines) + "\n")
        elif is_diff:
            inner = labels.label_in(lines[0]) if lines and lines[0][:1] not in " +-@" else Label()
            self.edits += diffs.read_diff(lines[bool(inner.path) :], inner if inner.path else label)
        elif any(map(REPLACE.fullmatch, lines)) and not any(map(SEARCH.fullmatch, lines)):
            self.stray_replace = True
        else:
            self.edits += blocks_in(label, language, lines)

    def _holds_diff(self, start: int, language: str, label: Label) -> bool:
        if suffix_of(label.path) in ("diff", "patch") or start == len(self.lines):
            return False
        return language in ("diff", "patch", "udiff") or diffs.starts_diff(self.lines, start)

    def _check_ending(self) -> None:
        last = self.recent[-1].strip() if self.recent and self.edits else ""
        edited = {edit.label.path for edit in self.edits}
        starts_edit = len(self.recent) == 1 and last not in edited and language_of(last)
        if re.fullmatch(r"<{2,9} ?[A-Z]*|`{1,2}", last) or (starts_edit and " " not in last):
            self.errors.append(f"The reply was cut off after `{last[:200]}`. Send all of it again.")


def _candidates(label: Label) -> tuple[str, ...]:
    return (label.path,) if label.path else tuple(dict.fromkeys(label.mentions))[-8:]
