"""Writes a commit's subject the way the repository's recent subjects are written."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from stepstack.syntax.test_files import is_test_file

_TYPES = "feat|fix|docs|test|refactor|perf|style|build|ci|chore|revert"
_CONVENTIONAL = re.compile(rf"(?:{_TYPES})(?:\((?P<area>[^()]+)\))?!?: ")
_TICKET = re.compile(r"[\[(]?(?P<id>[A-Z][A-Z0-9]+-\d+)[\])]?:?(?: -+)? ")
_AREA = re.compile(r"(?P<area>[\w./-]+): |\[(?P<bracketed>[\w./ -]+)\] ")
_FIX_WORDS = re.compile(r"(?i)\b(fix|bug|crash|broken|wrong|fail|correct|repair|tests? pass)")
_TYPE_OF_VERB = {
    **dict.fromkeys(("add", "implement", "support", "create", "allow", "build"), "feat"),
    **dict.fromkeys(("refactor", "rename", "move", "extract", "simplify", "split"), "refactor"),
    **dict.fromkeys(("bump", "upgrade", "remove", "delete", "update", "change"), "chore"),
    **dict.fromkeys(("speed", "optimise", "optimize"), "perf"),
}
_PAST = {"build": "built", "drop": "dropped", "make": "made", "split": "split", "write": "wrote"}
_PAST |= {"simplify": "simplified", "speed": "sped"}
_VERBS = {*_TYPE_OF_VERB, *_PAST, "fix", "use", "handle", "document", "replace", "improve", "round"}


@dataclass(frozen=True)
class History:
    subjects: Sequence[str]
    """Of the latest commits."""
    nearby: Sequence[str] = ()
    """Of the latest commits to the same files."""
    branch: str = ""


def styled(summary: str, paths: Sequence[str], history: History) -> str:
    """Return the summary with the prefix, tense, case and full stop that most subjects have."""
    bare = [text for subject in history.subjects if (text := _without_prefix(subject))]
    first, space, rest = summary.partition(" ")
    if first.lower() in _VERBS:
        first = _in_usual_tense(first.lower(), [text.split()[0].lower() for text in bare])
    # A name from the code, such as `parse_args` or `total()`, keeps its spelling.
    if first.isalpha() and first[1:] == first[1:].lower():
        first = first.lower() if _mostly(bare, lambda s: s[0].islower()) else first.capitalize()
    stop = "." if _mostly(bare, lambda text: text.endswith(".")) and summary[-1] != "…" else ""
    prefix = "" if _CONVENTIONAL.match(summary) else _prefix(summary, paths, history)
    return f"{prefix}{first}{space}{rest}{stop}"


def _mostly(subjects: Sequence[str], test: Callable[[str], object]) -> bool:
    return 2 * sum(bool(test(subject)) for subject in subjects) > len(subjects)


def _without_prefix(subject: str) -> str:
    found = _CONVENTIONAL.match(subject) or _TICKET.match(subject) or _AREA.match(subject)
    return subject[found.end() if found else 0 :].strip()


def _in_usual_tense(verb: str, first_words: Sequence[str]) -> str:
    for inflect in (_past, _third_person):
        if _mostly(first_words, {inflect(each) for each in _VERBS}.__contains__):
            return inflect(verb)
    return _past(verb) if _mostly(first_words, lambda word: word.endswith("ed")) else verb


def _past(verb: str) -> str:
    return _PAST.get(verb, verb.removesuffix("e") + "ed")


def _third_person(verb: str) -> str:
    return re.sub(r"(?<=x)$", "e", re.sub(r"y$", "ie", verb)) + "s"


def _prefix(summary: str, paths: Sequence[str], history: History) -> str:
    subjects = history.subjects
    if _mostly(subjects, _CONVENTIONAL.match):
        scoped = _mostly(subjects, lambda subject: _area(_CONVENTIONAL, subject))
        scope = _commonest_area(_CONVENTIONAL, history.nearby) if scoped else ""
        return _type(summary, paths) + (f"({scope}): " if scope else ": ")
    if _mostly(subjects, _TICKET.match):
        usual = next(filter(None, map(_TICKET.match, subjects)))
        ticket = re.search(rf"(?i)\b{usual['id'].partition('-')[0]}-\d+", history.branch)
        return usual[0].replace(usual["id"], ticket[0].upper()) if ticket else ""
    if _mostly(subjects, _AREA.match):
        path = PurePosixPath(next((each for each in paths if not is_test_file(each)), paths[0]))
        area = _commonest_area(_AREA, history.nearby) or path.parent.name or path.stem
        return f"[{area}] " if _mostly(subjects, lambda s: s.startswith("[")) else f"{area}: "
    return ""


def _area(pattern: re.Pattern[str], subject: str) -> str:
    found = pattern.match(subject)
    return next(filter(None, found.groups()), "") if found else ""


def _commonest_area(pattern: re.Pattern[str], subjects: Sequence[str]) -> str:
    counts = Counter(area for subject in subjects if (area := _area(pattern, subject)))
    return max(counts, key=counts.__getitem__, default="")


def _type(summary: str, paths: Sequence[str]) -> str:
    """Return the Conventional Commits type that the files and the words suggest."""
    if all(path.endswith((".md", ".rst", ".adoc")) for path in paths):
        return "docs"
    if all(map(is_test_file, paths)):
        return "test"
    verb = summary.split()[0].lower()
    return _TYPE_OF_VERB.get(verb) or ("fix" if _FIX_WORDS.search(summary) else "feat")
