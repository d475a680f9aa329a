"""Reads unified diffs, and the patches that OpenAI's models write."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import replace

from stepstack.core.errors import InvalidReply
from stepstack.edits.parse.forms import FileDiff, Hunk, Label

_NUMBERS = re.compile(r"@@+ *-(\d{1,9})(?:,(\d{1,9}))? +\+\d+(?:,(\d{1,9}))? *@@+")
_GIT_HEADER = re.compile(
    r"diff --git |index [0-9a-f]+\.\.|(?:new|deleted) file mode |(?:old|new) mode "
    r"|(?:dis)?similarity index |(?:rename|copy) (?:from|to) |Binary files |GIT binary patch"
)
_PATCH_FILE = re.compile(r"\*\*\* *(Add|Update|Delete) File: *(\S.*)", re.IGNORECASE)
_PATCH_MOVE = re.compile(r"\*\*\* *Move to: *(\S.*)", re.IGNORECASE)
PATCH_START = re.compile(r"\s*\*\*\* *Begin Patch\b", re.IGNORECASE)
PATCH_END = re.compile(r"\s*\*\*\* *End Patch\b", re.IGNORECASE)


def starts_diff(lines: Sequence[str], number: int) -> bool:
    line = lines[number]
    return line.startswith("diff --git ") or bool(_NUMBERS.match(line)) or _names(lines, number)


def unfenced_end(lines: Sequence[str], start: int) -> int:
    """Return the line on which a diff gives way to prose."""
    for number in range(start, len(lines)):
        line = lines[number]
        if line and line[0] not in " +-@\\" and not _GIT_HEADER.match(line):
            return number
        if not lines[number - 1] and re.match(r"[-+] [A-Z*`]\S* ", line):
            return number  # A bulleted list.
    return len(lines)


def read_diff(lines: Sequence[str], label: Label, *, ends_reply: bool = False) -> list[FileDiff]:
    starts = [0]
    awaiting_names = False
    for number, line in enumerate(lines):
        is_git, has_names = line.startswith("diff --git "), _names(lines, number)
        if number and (is_git or (has_names and not awaiting_names)):
            starts.append(number)
        awaiting_names = is_git or (awaiting_names and bool(_GIT_HEADER.match(line)))
    sections = [lines[a:b] for a, b in zip(starts, [*starts[1:], len(lines)], strict=True)]
    diffs = [_file_diff(part, label, ends_reply and part is sections[-1]) for part in sections]
    return [diff for diff in diffs if diff.hunks or diff.creates or diff.deletes or diff.move_to]


def read_patch(lines: Sequence[str]) -> list[FileDiff]:
    """Read the lines between `*** Begin Patch` and `*** End Patch`."""
    headers = [(n, found) for n, line in enumerate(lines) if (found := _PATCH_FILE.match(line))]
    if not headers or any(line.strip() for line in lines[: headers[0][0]]):
        raise InvalidReply(
            "A patch must start with `*** Update File: PATH`, `Add File` or `Delete File`."
        )
    diffs = []
    stops = [number for number, _ in headers[1:]] + [len(lines)]
    for (number, header), stop in zip(headers, stops, strict=True):
        action, label, body = header[1].lower(), Label(header[2].strip()), lines[number + 1 : stop]
        move = _PATCH_MOVE.match(body[0]) if body else None
        if action == "add":
            added = tuple(line.removeprefix("+") for line in _without_blank_end(body))
            diffs.append(FileDiff(label, (Hunk((), added),), creates=True))
        elif action == "delete":
            diffs.append(FileDiff(label, deletes=True))
        elif move:
            diffs.append(FileDiff(label, read_hunks(body[1:]), move_to=move[1].strip()))
        else:
            diffs.append(FileDiff(label, read_hunks(body)))
    return diffs


def _names(lines: Sequence[str], number: int) -> bool:
    following = lines[number + 1] if number + 1 < len(lines) else ""
    return lines[number].startswith("--- ") and following.startswith("+++ ")


def _file_diff(lines: Sequence[str], label: Label, ends_reply: bool) -> FileDiff:
    count = next((n for n, line in enumerate(lines) if not _GIT_HEADER.match(line)), len(lines))
    header, body = "\n".join(lines[:count]), lines[count:]
    if unsupported := re.search(r"^(?:Binary files|GIT binary|copy from|new mode).*", header, re.M):
        raise InvalidReply(f"A diff can only change text, so leave out `{unsupported[0][:200]}`.")
    old = new = label.path
    if body and _names(body, 0):
        old, new = _paths(body[0][4:], body[1][4:])
        body = body[2:]
    elif pair := re.match(r"diff --git (a/.+(?= b/)|\S+) (.+)", header):
        old, new = _paths(pair[1], pair[2])
    creates = old == "/dev/null" or "new file mode" in header
    deletes = new == "/dev/null" or "deleted file mode" in header
    hunks = read_hunks(body, ends_reply)
    if moved := re.search(r"^rename from (.+)\nrename to (.+)", header, re.MULTILINE):
        return FileDiff(Label(_unquoted(moved[1])), hunks, move_to=_unquoted(moved[2]))
    if ends_reply and not (hunks or creates or deletes):
        raise InvalidReply("The reply was cut off inside a diff. Send the complete diff.")
    path = old if deletes else new
    return FileDiff(Label(path) if path else label, hunks, creates, deletes)


def _paths(old: str, new: str) -> tuple[str, str]:
    old, new = (_unquoted(re.split(r"\t| \d{4}-\d\d-\d\d ", name)[0]) for name in (old, new))
    if old.startswith(("a/", "/dev/null")) and new.startswith(("b/", "/dev/null")):
        return old.removeprefix("a/"), new.removeprefix("b/")
    return old, new


def _unquoted(name: str) -> str:
    """Undo Git's quoting of an unusual name, whose bytes it writes in octal."""
    name = name.strip()
    if not name.startswith('"'):
        return name
    spelled = re.sub(rb"\\([0-3][0-7]{2})", lambda o: bytes([int(o[1], 8)]), name[1:-1].encode())
    return codecs.decode(spelled, "utf-8", "replace")


def read_hunks(lines: Sequence[str], ends_reply: bool = False) -> tuple[Hunk, ...]:
    hunks = []
    headers: list[str] = []
    body: list[str] = []
    for line in lines:
        if line.startswith("@@") and body:
            hunks.append(_hunk(headers, body, False))
            headers, body = [], []
        (headers if line.startswith("@@") else body).append(line)
    if ends_reply and headers and not any(line.startswith(("+", "-")) for line in body):
        raise InvalidReply("The reply was cut off inside a diff. Send the complete diff.")
    hunks.append(_hunk(headers, body, ends_reply))
    return tuple(h for h in hunks if h.before != h.after or h.final_newline is not None)


def _hunk(headers: list[str], body: Sequence[str], ends_reply: bool) -> Hunk:
    before, after = [], []
    at_end, final_newline, sign = False, None, ""
    for line in _without_blank_end(body):
        if line.startswith("\\ "):
            at_end, final_newline = True, {"-": True, "+": False}.get(sign)
        elif line.strip().lower() == "*** end of file":
            at_end = True
        else:
            sign = line[:1]
            text = line[1:] if sign in " +-" else line
            if sign != "+":
                before.append(text)
            if sign != "-":
                after.append(text)
    titles = (re.sub(r"^@@+(?:.*?@@+)?", "", header).strip() for header in headers)
    hunk = Hunk(
        tuple(before), tuple(after), None, tuple(filter(None, titles)), at_end, final_newline
    )
    numbers = _NUMBERS.match(headers[-1]) if headers else None
    if numbers is None:
        return hunk
    missing_old, missing_new = int(numbers[2] or 1) - len(before), int(numbers[3] or 1) - len(after)
    # Equal shortfalls after a context line are only more context.
    short = ends_reply and missing_new > 0 and (sign != " " or missing_old != missing_new)
    return replace(hunk, line=int(numbers[1]), short=short)


def _without_blank_end(lines: Sequence[str]) -> Sequence[str]:
    stop = len(lines)
    while stop and not lines[stop - 1]:
        stop -= 1
    return lines[:stop]
