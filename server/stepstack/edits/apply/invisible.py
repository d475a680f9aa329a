"""Names the hard-to-see character that keeps a quoted text from matching its file."""

import re
import unicodedata
from collections.abc import Sequence

_NOT_PLAIN = re.compile(r"[^\t\n -~]")
_LOOK_ALIKES = {
    **dict.fromkeys("‘’‚′", "'"),
    **dict.fromkeys("“”„", '"'),
    **dict.fromkeys("‐‑‒–—−", "-"),
}
_MOST_NAMED = 3


def invisible_difference(wanted: Sequence[str], lines: Sequence[str]) -> str:
    """Return a sentence that names the character, or "" if the texts differ in a visible way."""
    quoted = [(line, seen) for line in wanted if (seen := _appearance(line).strip())]
    text = _appearance("\n".join(lines))
    shown = [(number, line) for number, line in enumerate(text.split("\n")) if line.strip()]
    solid = "\n".join(line.strip() for _, line in shown)
    position = solid.find("\n".join(seen for _, seen in quoted)) if quoted else -1
    if position < 0:
        return ""
    found = shown[solid.count("\n", 0, position) :]
    for (ours, _), (number, _) in zip(quoted, found, strict=False):
        if ours not in lines[number] and (sentence := _explain(ours, lines[number], number + 1)):
            return sentence
    return ""


def _appearance(text: str) -> str:
    """Return the text with everything that looks the same spelled the same."""
    return re.sub(r"[ \t]+", " ", _NOT_PLAIN.sub(lambda found: _plain(found[0]), text))


def _plain(character: str) -> str:
    if character.isspace():
        return " "
    if unicodedata.category(character) in ("Cc", "Cf") or "\ufe00" <= character <= "\ufe0f":
        return ""
    return _LOOK_ALIKES.get(character) or unicodedata.normalize("NFKD", character)


def _explain(ours: str, theirs: str, number: int) -> str:
    if names := _names_missing(theirs, ours):
        return f"Line {number} has {names}, which your text lacks."
    if names := _names_missing(ours, theirs):
        return f"Your text has {names}, which line {number} lacks."
    return ""


def _names_missing(text: str, other: str) -> str:
    """Name the hard-to-see characters that `text` has more of than `other`."""
    names = [
        "a tab (U+0009)" if each == "\t" else f"U+{ord(each):04X} {unicodedata.name(each, '')}"
        for each in dict.fromkeys(text)
        if (each == "\t" or _plain(each) != each or unicodedata.combining(each))
        and text.count(each) > other.count(each)
    ]
    return " and ".join(map(str.strip, names[:_MOST_NAMED]))
