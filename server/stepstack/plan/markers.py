"""Recognises the marks with which people start a step: bullets, numbers and check boxes."""

import re
from dataclasses import dataclass

_NUMBER = r"\d{1,5}"
_LABEL = rf"step\s*#?\s*{_NUMBER}"
_STEP = re.compile(
    r"(?:(?P<outline>\d+(?:\.\d+)+)\.?\s+"
    r"|(?P<bullet>[-*+•◦▪‣·–—●○■∙⁃]|\(?(?:[a-z]|[ivx]{2,4})[.)])(?:\s+|$|(?=\[[ xX]?\](?![(\[:])))"
    r"|(?P<glyph>[•◦▪‣●・])"
    rf"|(?:\(?{_NUMBER}[.)]\)?|{_LABEL}\s*[:.)–—-])(?:\s+|$|(?=[^\W\d]|[`\[]|\*\*))"
    rf"|(?:（?{_NUMBER}[、．）]|[①-⑳]|\d\ufe0f?\u20e3)\s*(?!\d)"
    r"|(?P<bare_box>(?=\[[ xX]\]\s|\[ \]|[☐☑☒])))"
    r"(?:\[(?P<box>[ xX✓✔]?)\](?:\s+|$|(?<!\[\])(?=[^\W_]|[`*]))|(?P<ballot>[☐☑☒])\ufe0f?\s*)?"
    r"(?P<text>.*)",
    re.IGNORECASE,
)
_HEADING = re.compile(r"#{1,6}\s+(?=[*_]*(?:\d+[.):]|step\s+\d))", re.IGNORECASE)
_EMPHASIS = re.compile(r"(\*{1,3}|_{1,3})(?=\(?\d|step\s*#?\s*\d)(.*?)\1(.*)", re.IGNORECASE)
_TITLE_NUMBER = re.compile(rf"({_NUMBER}(?=:| [–—-] )|{_LABEL}(?!\.?\d))(?:\s*[:.)–—-])?", re.I)
_ESCAPED_MARK = re.compile(r"\A(\d*)\\(?=[-*+.)])")
_INVISIBLE = "\ufeff\u200b\u200c\u200d\u200e\u200f\u2060"

_LIKE_A_STEP = re.compile(
    r"(?:\d{1,2}\s*[:/|>–—-]\s+|\[\d{1,2}\]\s+(?!\S+://)|#\d{1,2}[.:]?\s+|\|\s*\d{1,2}\.?\s*\|\s*"
    r"|[-+](?=[^\W\d]{3,}\s)|(?:[→⇒➜➤►▶□⬜]|[-=]>)\s*|<li>|to ?do\s*[:-]\s*|step\s+\d+\s+)[^\s*_]",
    re.IGNORECASE,
)
_LIKE_A_NUMBERED_TITLE = re.compile(
    r"[#*_\s]*(?:[^\W\d]+ (?:\d{1,2}|[IVX]{1,4}|[A-Z])[*_]*\s*[:.)–—-][*_]*\s+\S"
    r"|(?i:step) (?:one|two|three|four|five|six|seven|eight|nine|ten)\b)"
    r"|(?:#+ |[*_]+)[*_]*(?:\d{1,2}|[A-Za-z][.)]|[IVX]+\.|-? ?\[ \])[*_]* \S"
)


@dataclass(frozen=True)
class MarkedLine:
    """A line that starts a step."""

    text: str
    ticked: bool
    number: int | None
    outline_depth: int
    """The dots in a number such as `2.1`."""
    is_heading: bool
    is_bold: bool
    """All of it is emphasised, which is how many people write a heading."""


def marked_line(line: str) -> MarkedLine | None:
    """Return the step that a stripped line starts, or None if it starts none."""
    line = _ESCAPED_MARK.sub(r"\1", line.lstrip(_INVISIBLE))
    heading = _HEADING.match(line)
    line = line[heading.end() :] if heading else line
    emphasis = _EMPHASIS.fullmatch(line)
    line = emphasis[2] + emphasis[3] if emphasis else line
    if (heading or emphasis) and (title := _TITLE_NUMBER.match(line)):
        line = f"{title[1]}. {line[title.end() :].lstrip()}"
    found = _STEP.fullmatch(line)
    if found is None:
        return None
    is_numbered = not (found["bullet"] or found["glyph"]) and found["bare_box"] is None
    digits = re.search(_NUMBER, line[: found.start("text")]) if is_numbered else None
    return MarkedLine(
        found["text"],
        ticked=bool((found["box"] or "").strip()) or found["ballot"] in ("☑", "☒"),
        number=int(digits[0]) if digits else None,
        outline_depth=(found["outline"] or "").count("."),
        is_heading=bool(heading),
        is_bold=bool(emphasis and not emphasis[3].strip(":.")),
    )


def looks_like_a_step(line: str) -> bool:
    """Tell whether a line may be meant as a step, though its mark is too unusual to be sure."""
    unquoted = line.lstrip("> ")
    return bool(marked_line(unquoted) or _LIKE_A_STEP.match(unquoted.lstrip("*_")))


def looks_like_a_numbered_title(line: str) -> bool:
    """Tell whether a line is like `Phase 2: Build`: a step, or a title over some steps."""
    return _LIKE_A_NUMBERED_TITLE.match(line) is not None
