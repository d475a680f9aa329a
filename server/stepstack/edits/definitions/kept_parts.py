"""Keeps the comments, docstring and decorators that a new version of a definition leaves out."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import takewhile

from stepstack.edits.definitions.items import CodeItem, ParsedCode
from stepstack.edits.parse.elision import stands_for_definitions
from stepstack.edits.parse.labels import label_in_comment
from stepstack.syntax.statements import bare_lines

_TRAILING_COMMENT = re.compile(r"\s+(?:#|//)[^\"']*$")
_BINDING = re.compile(r"\s*@(?:staticmethod|classmethod)\b")
_EXPORT = re.compile(r"export (?:default )?|pub(?:\(\w+\))? ")


def comments_above(snippet: ParsedCode, item: CodeItem, indent: str) -> list[str]:
    return [
        indent + line.removeprefix(item.indent)
        for line in snippet.lines[item.comment_start : item.start]
        if not stands_for_definitions(line) and not label_in_comment(line).path
    ]


def merged_comments(old: Sequence[str], new: Sequence[str]) -> list[str]:
    """Merge two comments. A reworded line, or a new documentation block, replaces the old."""
    if new and old and new[0].strip()[:3] == old[0].strip()[:3] in ("/**", "///"):
        return list(new)
    if any("/*" in line for line in (*old, *new)):
        return list(old or new)
    merged = list(old)
    for line in (line for line in new if line not in old):
        reworded = get_close_matches(
            line, [kept for kept in merged if kept not in new][:50], 1, 0.6
        )
        if reworded:
            merged[merged.index(reworded[0])] = line
        else:
            merged.append(line)
    return merged


def with_kept_parts(
    file: ParsedCode, old: CodeItem, new: CodeItem, lines: list[str]
) -> tuple[list[str], str]:
    """Add what the new lines lack. Also return the kept part that the model should hear of."""
    lines, kept = list(lines), ""
    opening, body = new.opening - new.start, new.body - new.start
    old_docstring, new_first = next(iter(old.children), None), next(iter(new.children), None)
    if old_docstring and old_docstring.kind == "docstring" and new_first:
        body_indent = lines[new_first.start - new.start].startswith(old_docstring.indent)
        if new_first.kind != "docstring" and body_indent and new.kind != "class":
            lines[body:body] = file.lines[old_docstring.start : _with_gap(old)]
    if not lines[-1].lstrip().startswith("#"):
        lines += _comments_below(file.of(old))
    exported = _EXPORT.match(file.lines[old.opening].lstrip())
    if exported and not re.match(r"\s*(?:export|pub)\b", lines[opening]):
        lines[opening] = old.indent + exported[0] + lines[opening].lstrip()
        kept = f"`{exported[0].strip()}`"
    if old.kind == "variable" and old.stop - old.start == len(lines) == 1:
        lines[0] = _with_comment(file.lines[old.start], lines[0])
    if not opening and (decorators := _decorators(file, old, new)):
        lines[:0] = decorators
        kept = f"`{decorators[0].strip()}`"
    return lines, kept


def class_header(file: ParsedCode, old: CodeItem, snippet: ParsedCode, new: CodeItem) -> list[str]:
    """Return a class's opening lines. A bare `class Name` leaves the old ones as they are."""
    sent = [
        old.indent + line.removeprefix(new.indent) for line in snippet.lines[new.start : new.body]
    ]
    decorators = sent[: new.opening - new.start] or list(file.lines[old.start : old.opening])
    heading, old_heading = sent[new.opening - new.start :], file.lines[old.opening : old.body]
    words, old_words = (re.findall(r"\w+", " ".join(lines)) for lines in (heading, old_heading))
    is_bare = words[-1:] == [new.name] and set(words) <= set(old_words)
    has_body = not "".join(bare_lines("\n".join(heading))).rstrip().endswith((":", "{"))
    if is_bare or (has_body and not new.children):
        return [*decorators, *old_heading]
    if old_words[:1] == ["export"] and "export" not in words:
        heading[0] = f"{old.indent}export {heading[0].lstrip()}"
    return decorators + heading


def _comments_below(lines: Sequence[str]) -> Sequence[str]:
    """Return the comments that end a body and are set apart from it by a blank line."""
    tail = list(takewhile(lambda line: line.strip()[:1] in "#", reversed(lines)))[::-1]
    return tail if tail and not tail[0].strip() else ()


def _with_gap(function: CodeItem) -> int:
    """Return the line after the docstring, and after the blank line below it if there is one."""
    docstring, *rest = function.children
    return min(docstring.stop + 1, rest[0].comment_start) if rest else docstring.stop


def _decorators(file: ParsedCode, old: CodeItem, new: CodeItem) -> list[str]:
    takes_self = re.search(r"\(\s*self\b", new.signature)
    lines = file.lines[old.start : old.opening]
    return [line for line in lines if not (takes_self and _BINDING.match(line))]


def _with_comment(old: str, new: str) -> str:
    comment = _TRAILING_COMMENT.search(old[-500:])
    if comment is None or _TRAILING_COMMENT.search(new[-500:]):
        return new
    # In Python, `//` divides.
    is_python_comment = "#" in comment[0] and "#" not in bare_lines(old)[0]
    follows_statement = old.removesuffix(comment[0]).endswith(";")
    return new + comment[0] if is_python_comment or follows_statement else new
