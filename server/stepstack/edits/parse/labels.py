"""Reads paths as models write them: decorated, in headings, in comments and in sentences."""

import re

from stepstack.edits.parse.forms import Label
from stepstack.syntax.grammars import language_of, suffix_of

_LONGEST = 400
_BARE_NAMES = (
    r"(?:GNUm|M|m)akefile|(?:Docker|Container|Gem|Rake|Proc|Pip|Just|just|Jenkins|Vagrant)file"
    r"|LICEN[CS]E|README|NOTICE|CHANGELOG|CODEOWNERS|AUTHORS|VERSION|BUILD"
)
_NAME = r"[\w.@+~$()\[\]-]"
_PATH = re.compile(
    rf"(?:[A-Za-z]:)?(?:{_NAME}*+[/\\])*+(?:{_NAME}*\.[A-Za-z][\w+-]*|{_BARE_NAMES})"
    r"|[a-z0-9_.-]*+(?:/[a-z0-9_.-]++)++"
)
_LEADER = re.compile(r"(?:#{1,6} +|[-*+>] +|(?:step +)?\d+[.):] +|[^\w\s`*./\\\[<\"'~-]+ +)*", re.I)
_INTRODUCTION = re.compile(
    r"(?:(?:create|created|updated|modified|fixed|corrected|new|a|the) +)*"
    r"(?:file ?(?:name|path)?(?: *: *| +)|path *: *|: *)?",
    re.IGNORECASE,
)
_WHOLE = re.compile(r"[(\[] *(?:whole|full|entire|complete) file *[)\]]", re.IGNORECASE)
_REMARK = re.compile(r" +(?:\([^()]*\)|[-–—] .*)$|:\d+(?:-\d+)?$")
_WRAPPED = re.compile(
    r"\[([^\]]+)\](?:\([^)]*\))?|<\w+ +(?:path|name)=[\"']([^\"']+)[\"'] */?>"
    r"|[-=]{3,} (.+) [-=]{3,}|[\"']([^\"']+)[\"']|__(.+\.\w+)__"
)
_COMMENT = re.compile(r"\s*(?:#|//|--|;|/\*|<!--) *(.*?) *(?:\*/|-->)?")
_EXAMPLE = re.compile(
    r"\b(?:examples?|usage|e\.g|for instance|outputs?|prints|you (?:can|could)|to (?:use|test|run)"
    r"|alternative(?:ly)?)\b|^\W*(?:before|original|old|current)\b|\bcurrently\b",
    re.IGNORECASE,
)
_PROSE_SUFFIXES = ("md", "markdown", "mdx", "rst", "txt", "adoc", "qmd", "tex")
_TAG_SUFFIXES = {
    "python": "py",
    "python3": "py",
    "javascript": "js",
    "node": "js",
    "typescript": "ts",
    "golang": "go",
    "rust": "rs",
    "markdown": "md",
    "yml": "yaml",
    "bash": "sh",
    "shell": "sh",
    "zsh": "sh",
}
_TRANSCRIPT_TAGS = ("console", "output", "pycon", "log", "shell-session", "traceback", "terminal")
_RELATED = {"typescript": "javascript", "cpp": "c"}


def label_in(line: str) -> Label:
    """Read the line above a block. `path` is set only if it names a file and says no more."""
    line = line.strip()[-_LONGEST:]
    whole = bool(_WHOLE.search(line))
    text = _WHOLE.sub("", line)
    text = text[_end_of(_LEADER, text) :]
    quoted = re.findall(r"`([^`]+)`|\*\*([^*`]+)\*\*", text)
    text = re.sub(r"[`*]", "", text).replace("\\_", "_").strip(" :")
    text = text[_end_of(_LEADER, text) :]
    text = _REMARK.sub("", text[_end_of(_INTRODUCTION, text) :]).strip(" :")
    if re.search(r"\bcreate\b", line, re.IGNORECASE):
        text = re.sub(r"^(?:called|named) | (?:with|containing)\b.*", "", text)
    if wrapped := _WRAPPED.fullmatch(text):
        text = next(filter(None, wrapped.groups()))
    # Spaces are part of a path only where it cannot be a sentence.
    may_hold_spaces = "/" in text.partition(" ")[0] or (text, "") in quoted
    is_spaced = may_hold_spaces and suffix_of(text).isalnum() and not re.search(r"\.\w+ ", text)
    if _PATH.fullmatch(text.replace(" ", "_") if is_spaced else text):
        return Label(text, whole, sentence=line)
    words = (word.strip("`*\"'(),:;!?").rstrip(".`*") for word in line.split())
    mentions = dict.fromkeys(word for word in words if _PATH.fullmatch(word))
    return Label("", whole, (*mentions, text), line)


def label_in_comment(line: str) -> Label:
    comment = _COMMENT.fullmatch(line.rstrip()) if len(line) < _LONGEST else None
    label = label_in(comment[1]) if comment and not line.startswith("#!") else Label()
    return label if suffix_of(label.path) or re.fullmatch(_BARE_NAMES, label.path) else Label()


def read_info(info: str) -> tuple[str, Label]:
    """Return a fence's language, and the path in `python:a.py` or `python title="a.py"`."""
    whole = bool(_WHOLE.search(info))
    words = re.findall(r"[^\s:=\"'{},]+", _WHOLE.sub("", info[:_LONGEST]))
    path = next((word for word in words if _PATH.fullmatch(word) and suffix_of(word)), "")
    language = words[0].lower() if words and words[0] != path else ""
    return language, Label(path, whole)


def introduces_example(label: Label) -> bool:
    return not label.path and bool(_EXAMPLE.search(re.sub(r"\S+[./]\w{2,}", "", label.sentence)))


def is_prose(path: str) -> bool:
    return suffix_of(path) in _PROSE_SUFFIXES


def sample_path(language: str) -> str:
    """Return a file name that a block with this tag could have."""
    return f"block.{_TAG_SUFFIXES.get(language, language)}"


def is_transcript(language: str) -> bool:
    return language in _TRANSCRIPT_TAGS


def fits(language: str, path: str) -> bool:
    """Check whether a block with this tag could be the file's content."""
    sample = sample_path(language)
    ours, theirs = language_of(sample), language_of(path)
    if ours and theirs:
        return _RELATED.get(ours, ours) == _RELATED.get(theirs, theirs)
    if is_prose(sample) and is_prose(path):
        return True
    return not language or sample == sample_path(suffix_of(path))


def _end_of(prefix: re.Pattern[str], text: str) -> int:
    found = prefix.match(text)
    return found.end() if found else 0
