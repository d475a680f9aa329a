"""Recognises the lines that stand for text which a model left out.

The words of a comment only raise a suspicion. What became of the old lines at its place decides,
so `# Remaining items` above new code is a comment, and a remark in any language is a gap if it is
all that is left of the old code.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain

from stepstack.core.errors import InvalidReply
from stepstack.edits.lost_lines import Replacement, has_content, replacements
from stepstack.edits.parse.fences import fence_in
from stepstack.edits.parse.labels import is_prose
from stepstack.syntax.grammars import language_of, suffix_of
from stepstack.syntax.statements import bare_lines

_LONGEST = 200
_REACH = 100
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
_NAMES_CODE = re.compile(
    r"\b(?:code|logic|implementation|contents?|body|unchanged|unmodified|untouched|omitted|elided"
    r"|same|as before|as is|brevity|snip|truncated|rest of)\b",
    re.IGNORECASE,
)
_NAMES_NO_GAP = re.compile(r"(?:no changes?|unchanged)\b", re.IGNORECASE)
_SAYS_SO_ELSEWHERE = re.compile(
    r"(?:其[余餘他它]|原有|现有|現有|剩余|之前|前面|后面|上面|下面|以下).{0,8}"
    r"(?:代码|代碼|程式|逻辑|内容|部分|不变|不變)"
    r"|保持不[变變]|省略|同上|既存の(?:コード|処理)|残りの(?:コード|処理)|変更なし|そのまま|以下同"
    r"|(?:나머지|기존) ?(?:코드|로직|부분)|생략"
    r"|без изменений|(?:остальн|существующ)\w+ (?:код|част|логик)"
    r"|\b(?:resto|restante|reste) d[eoua]l? (?:la )?(?:c[oó]d|f[ou]n|archivo|arquivo|fichier)"
    r"|\bc[oó]d\w+ (?:existente|existant|esistente)|sin cambios|sem altera|inchangé|invariat"
    r"|unverändert|(?:restlicher|bestehender) code|rest de[rs] (?:code|funktion|datei)",
    re.IGNORECASE,
)
_IS_ENGLISH = re.compile(
    r"\b(?:the|are|be|and|or|not|it|this|that|we|for|with|if|when|by|from|has|use"
    r"|nothing|now|already|instead|todo|fixme|noqa|pragma|type|no longer|\w+ed|\w+ing|\w+ly)\b",
    re.IGNORECASE,
)
_SAYS_KEPT = re.compile(
    r"(?=.*\b(?:code|logic|steps|everything|body|implementation|function|method|what|stuff)\b)"
    r".*\b(?:existing|rest|remain(?:s|der|ing)?|stays?|unchanged|as (?:is|before|it was)|keep"
    r"|previous|original|omitted|goes here|was here|from before)\b",
    re.IGNORECASE,
)
_SAYS_REMOVED = re.compile(
    r"\b(?:remov|delet|dropp|moved|no longer|not needed|ignor|nothing|no-?op|intentional|empty"
    r"|todo|fixme|fall(?:s? )?through)",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"(?:existing|previous|rest of the) (?:code|content)", re.IGNORECASE)
_MAY_BE_HEADING = re.compile(
    r"\W*(?:\w+ )+(?:items|cases|lines|fields|options|keys|entries|rules|settings|text)",
    re.IGNORECASE,
)
_REMARK = re.compile(
    r"(?:pass\s+)?(?:#|//|\{?/\*|<!--|--|;+|%)(?: |(?=[^\0-~]|[A-Z][a-z]+ \w+ ))(.*[^{;])"
)
_REMARK_IN_PROSE = re.compile(r"[*_]*(?:[\[(（【]([^\[\]()]+)[\])）】]|<!--(.*)-->)[*_]*")
_ASSIGNED = re.compile(r"(\w++)\s*+:?=(?!=)")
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
_BRACKETED = re.compile(rf"[*_]*(?:[\[(<（【].*[\])>）】]|{_DOTS}.+)[*_]*")


def is_elision_comment(line: str) -> bool:
    line = line.strip()
    if len(line) > _LONGEST:
        return False
    found = _COMMENT.fullmatch(line) or _EMPTY_BODY.fullmatch(line)
    return bool(found and _stands_for_text(next(filter(None, found.groups()), "")))


def stands_for_definitions(line: str) -> bool:
    """Check whether a comment above a definition is a gap, and no heading like `# Other cases`."""
    return is_elision_comment(line) and not _MAY_BE_HEADING.fullmatch(line.strip())


def refuse_elisions(path: str, old: Sequence[str], new: Sequence[str]) -> None:
    """Raise InvalidReply if a line that the edit adds stands for left-out text."""
    added = Counter(map(str.strip, new)) - Counter(map(str.strip, old))
    if not any(_is_suspect(line) or _remark(path, line) for line in added):
        return
    removed = old if Counter(map(str.strip, old)) - Counter(map(str.strip, new)) else ()
    suspects = Counter(_elisions(path, new, removed)) - Counter(_elisions(path, old, removed))
    gaps = [line for line in suspects if line in added and not _has_words(line)]
    remarks = {line for line in added if line in suspects or _remark(path, line)}
    if gap := next(chain(gaps, _Comparison(path, old, new, remarks, set(suspects)).gaps()), ""):
        raise InvalidReply(elision_message(path, gap))


def elision_message(path: str, line: str) -> str:
    return (
        f"The edit to {path} has `{line.strip()}` in place of real lines, which would be lost. "
        "Write every line of what you replace, or change only some lines with a search block."
    )


class _Comparison:
    """Judges new remarks by the old lines that are missing where each one stands."""

    def __init__(
        self,
        path: str,
        old: Sequence[str],
        new: Sequence[str],
        remarks: set[str],
        suspects: set[str],
    ) -> None:
        self._path, self._remarks, self._suspects = path, remarks, suspects
        self._old = [line for line in old if has_content(line) and not _remark(path, line.strip())]
        self._old_lines = set(map(str.strip, self._old))
        self._lacking: dict[int, bool] = {}
        self._code: list[str] = []
        self._placed: list[tuple[str, int, bool]] = []
        """Each remark, with the number of code lines above it, and whether it ends its block."""
        in_strings = _lines_in_strings(path, new)
        for number, line in enumerate(new):
            if line.strip() in remarks and number not in in_strings:
                self._placed.append((line.strip(), len(self._code), _ends_block(path, new, number)))
            elif has_content(line) and not _remark(path, line.strip()):
                self._code.append(line)

    def gaps(self) -> Iterator[str]:
        changes = replacements(self._old, self._code) if self._placed else []
        starts = [change.new.start for change in changes]
        for line, position, is_last in self._placed:
            index = bisect_right(starts, position)
            near = changes[max(index - 1, 0) : index]
            change = next((c for c in near if c.new.start <= position <= c.new.stop), None)
            if self._is_gap(line, change, position, is_last):
                yield line

    def _is_gap(self, line: str, change: Replacement | None, position: int, is_last: bool) -> bool:
        remark = _remark(self._path, line) or line
        is_suspect = line in self._suspects
        if change is None or not change.lost:
            # Nothing is lost, so only a placeholder with no code after it is no comment.
            is_bare = bool(change and change.old and _PLACEHOLDER.fullmatch(remark.strip(" ->*/")))
            return is_bare or (is_suspect and is_last and not _NAMES_NO_GAP.match(remark.strip()))
        if remark.strip() in self._old_lines:
            return False  # The old line was commented out.
        stands_alone = is_last or (position == change.new.stop and change.shortfall > 0)
        if is_suspect:
            names_code = _NAMES_CODE.search(remark) or not remark.isascii()
            return bool(stands_alone or names_code or change.shortfall > 1)
        if _SAYS_REMOVED.search(remark):
            return False
        if remark.isascii() and _IS_ENGLISH.search(remark):
            return (is_last and len(change.lost) > 1) or bool(
                stands_alone and _SAYS_KEPT.match(remark)
            )
        # Where a model comments on every step, one remark may happen to follow a deleted line.
        is_chance = not is_last and change.shortfall == 1 and len(self._placed) > 1
        if change.old.start not in self._lacking:
            self._lacking[change.old.start] = self._lacks_variable(change)
        return (stands_alone and not is_chance) or self._lacking[change.old.start]

    def _lacks_variable(self, change: Replacement) -> bool:
        """Check whether the new code reads a variable that only the removed lines set."""
        names = {name for n in change.old for name in _ASSIGNED.findall(self._old[n])[:1]}
        above = "\n".join(self._old[max(change.old.start - _REACH, 0) : change.old.start])
        below = self._code[change.new.start : change.new.start + _REACH]
        for name in sorted(names)[:20]:
            word = re.compile(rf"\b{name}\b")
            first_use = next(filter(word.search, below), "")
            if first_use and not word.search(above) and name not in _ASSIGNED.findall(first_use):
                return not re.search(rf"\b(?:for|as|def|function)\b.*\b{name}\b", first_use)
        return False


def _remark(path: str, line: str) -> str:
    """Return the words of a line that is only a comment or, in prose, only an aside."""
    pattern = _REMARK_IN_PROSE if is_prose(path) else _REMARK
    is_cell_marker = line.startswith("# %%")
    found = None if is_cell_marker or len(line) > _LONGEST else pattern.fullmatch(line)
    return next(filter(None, found.groups()), "") if found else ""


def _has_words(line: str) -> bool:
    """Check whether a suspect line could be an ordinary comment. Dots alone never are."""
    if not _COMMENT.fullmatch(line):
        return False
    if not re.search(_DOTS, line):
        return True
    return line.isascii() and not _HINTS.search(line) and len(re.findall(r"\w+", line)) > 2


def _ends_block(path: str, lines: Sequence[str], number: int) -> bool:
    """Check whether no code follows the line inside its block."""
    later = (line for line in lines[number + 1 : number + 50] if line.strip())
    following = next((line for line in later if not _remark(path, line.strip())), "")
    depth = len(lines[number]) - len(lines[number].lstrip())
    return not has_content(following) or len(following) - len(following.lstrip()) < depth


def _lines_in_strings(path: str, lines: Sequence[str]) -> set[int]:
    if language_of(path) != "python":
        return set()
    return {n + 1 for n, line in enumerate(bare_lines("\n".join(lines))) if line.endswith("\\")}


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
    if _SAYS_SO.fullmatch(words) or (len(words) < 60 and _SAYS_SO_ELSEWHERE.search(words)):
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
