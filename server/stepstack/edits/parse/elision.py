"""Lines that stand for text which the model left out."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from stepstack.core.errors import InvalidReply
from stepstack.edits.parse.fences import fence_in
from stepstack.edits.parse.labels import is_prose
from stepstack.syntax.grammars import language_of, suffix_of
from stepstack.syntax.statements import bare_lines

_LONGEST = 200
_DOTS = r"(?:\.{3,}|…)"
_THINGS = (
    r"(?:code|file|methods?|functions?|class(?:es)?|implementations?|module|logic|body|imports?"
    r"|contents?|tests?|cases|lines|fields|members|properties|definitions?|config\w*|settings"
    r"|script|sections?|chapters?|document|text|entries|items|routes|handlers|styles|stuff|here"
    r"|component|everything(?: else)?|dependencies|options|keys|rules|readme|paragraphs|rest)"
)
_UNTOUCHED = (
    r"(?:(?:is |are |remains? |stays? |left |kept |continues? )?"
    r"(?:unchanged|unmodified|untouched|(?:exactly )?the same(?: as \w+)?|same as (?:before|above)"
    r"|as (?:before|is|it was)|omitted|elided|not shown)|(?:goes |go )?here|continues?|follows?)"
)
_SAYS_SO = re.compile(
    rf"(?:keep |leave |all |the |your )*(?:rest of|remainder of|existing|previous|original|other"
    rf"|remaining|unchanged) (?:\S+ ){{0,3}}{_THINGS}(?: (?:of|for|in|from)(?: \S+){{1,3}})?"
    rf"(?: above| below)?,?(?: {_UNTOUCHED})?"
    rf"|(?:\S+ ){{0,3}}{_THINGS}(?: \S+){{0,3}} (?:unchanged|omitted|elided|as before|the same)"
    r"|(?:rest|remainder) of(?: \S+){1,3} (?:unchanged|as before|the same|here)"
    r"|unchanged|(?:same )?as before|no changes?(?: needed| here| below| above)*|snip|truncated"
    r"|.*\bfor brevity|your \w+ (?:goes )?here",
    re.IGNORECASE,
)
_HINTS = re.compile(
    r"\b(?:existing|rest|remain\w*|unchanged|same|previous|original|other|more|omitted|etc|code"
    r"|before|and so on|continue[sd]?)\b",
    re.IGNORECASE,
)
_COMMENT = re.compile(
    rf"(?:(?:pass|{_DOTS},?)\s*)?(?:#+|//+|\{{?/\*+|<!--|--|;+|%+|\{{#)(.*?)(?:\*+/\}}?|-->|#\}})?"
)
_EMPTY_BODY = re.compile(rf".*[{{\[]\s*(?:/\*(.*)\*/|({_DOTS}))\s*[}}\]][;,]?")
_IN_A_LIST = re.compile(r"[\w.: \[\]]+= *[\[{](?: *\.\.\. *,.*|[^\[\]]*, *\.\.\. *[\]}])")
_PLAIN_GAP = re.compile(
    rf"(?:the )?rest of (?:\w+ ){{1,2}}{_THINGS} {_UNTOUCHED}\.*", re.IGNORECASE
)
_FUNCTION = re.compile(r"\bdef (\w+)")
_BRACKETED = re.compile(rf"[*_]*(?:[\[(<].*[\])>]|{_DOTS}.+)[*_]*")


def is_elision_comment(line: str) -> bool:
    line = line.strip()
    if len(line) > _LONGEST:
        return False
    found = _COMMENT.fullmatch(line) or _EMPTY_BODY.fullmatch(line)
    return bool(found and _stands_for_text(next(filter(None, found.groups()), "")))


def refuse_elisions(path: str, old: Sequence[str], new: Sequence[str]) -> None:
    """Lines that the file had already are its own business."""
    had, has = Counter(map(str.strip, old)), Counter(map(str.strip, new))
    added = has - had
    if not any(map(_is_suspect, added)):
        return
    lost = old if had - has else ()
    for line in Counter(_elisions(path, new, lost)) - Counter(_elisions(path, old, lost)):
        if line in added:
            raise InvalidReply(elision_message(path, line))


def elision_message(path: str, line: str) -> str:
    return (
        f"The edit to {path} has `{line.strip()}` in place of real lines, which would be lost. "
        "Write every line of what you replace, or change only some lines with a search block."
    )


def _is_dots(line: str) -> bool:
    return bool(re.fullmatch(rf"{_DOTS},?", line))


def _is_suspect(line: str) -> bool:
    return "..." in line or _is_dots(line) or is_elision_comment(line) or _is_bracketed_gap(line)


def _is_bracketed_gap(line: str) -> bool:
    """In any kind of file: `[rest of the chapter unchanged]`."""
    if len(line) > _LONGEST:
        return False
    is_bracketed = _BRACKETED.fullmatch(line) and _stands_for_text(line, strict=True)
    return bool(is_bracketed or _PLAIN_GAP.fullmatch(line))


def _stands_for_text(remark: str, strict: bool = False) -> bool:
    remark = remark.strip(" \t*_[]()<>")
    words = " ".join(re.sub(rf"{_DOTS}|[\[\]()`]", " ", remark).split()).rstrip(".:")
    leads, trails = remark.startswith(("...", "…")), remark.endswith(("...", "…"))
    if _SAYS_SO.fullmatch(words):
        return True
    if strict:
        return leads and trails and bool(_HINTS.search(words))
    brief = len(words.split()) <= 4
    # `# ...and then` continues the comment above it.
    stands_alone = bool(re.match(rf"{_DOTS}(?! ?(?:and|but|or|then|so|unless)\b)", remark))
    return stands_alone or (trails and (leads or (brief and bool(_HINTS.search(words)))))


def _elisions(path: str, lines: Sequence[str], replaced: Sequence[str]) -> Iterator[str]:
    """`replaced` is the old text if the edit removes any of it, which makes bare dots suspect."""
    if language_of(path) == "python":
        return _in_python(lines, () if suffix_of(path) == "pyi" else replaced)
    if is_prose(path):
        return _in_prose(lines, bool(replaced))
    dots_count = bool(language_of(path) or replaced)
    return (
        line
        for line in map(str.strip, lines)
        if is_elision_comment(line) or _is_bracketed_gap(line) or (dots_count and _is_dots(line))
    )


def _in_python(lines: Sequence[str], replaced: Sequence[str]) -> Iterator[str]:
    bare = bare_lines("\n".join(lines))
    old_functions = set(_FUNCTION.findall("\n".join(replaced)))
    above = function = ""
    for number, line in enumerate(lines):
        if number and bare[number - 1].endswith("\\"):
            continue
        code = bare[number].strip()
        if defined := _FUNCTION.search(code):
            function = "" if re.search("overload|abstract", above) else defined[1]
        # Alone under a header or its docstring, `...` is the real body of a new stub.
        is_misplaced = _is_dots(code) and (not above.endswith(":") or _body_goes_on(bare, number))
        empties = (_is_dots(code) or code.endswith(": ...")) and function in old_functions
        is_gap = is_elision_comment(line) or _IN_A_LIST.fullmatch(code[:_LONGEST])
        if is_misplaced or empties or is_gap:
            yield line.strip()
        above = code if code.strip('"\\') else above


def _body_goes_on(bare: list[str], number: int) -> bool:
    following = next(filter(str.strip, bare[number + 1 : number + 20]), "")
    depth = len(bare[number]) - len(bare[number].lstrip())
    return bool(following) and len(following) - len(following.lstrip()) >= depth > 0


def _in_prose(lines: Sequence[str], lost: bool) -> Iterator[str]:
    """Samples of code may abbreviate, and a story may trail off."""
    in_sample = False
    for line in map(str.strip, lines):
        in_sample ^= bool(fence_in(line))
        is_heading = line.startswith("#") and not re.search(_DOTS, line)
        is_comment = not is_heading and is_elision_comment(line)
        is_gap = lost and _is_dots(line.strip("[]()"))
        if not in_sample and (is_comment or is_gap or _is_bracketed_gap(line)):
            yield line
