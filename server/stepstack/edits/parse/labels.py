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
_SPACED_NAME = re.compile(r"(?<!\w)([`\"']|\*\*)([^`\"'*.]+ [^`\"'*]+\.\w+)\1")
_ESCAPE = re.compile(r"\\([_\[\]()#+!~.@$ -])")
_COMMENT = re.compile(r"\s*(?:#|//|--|;|/\*|<!--) *(.*?) *(?:\*/|-->)?")
_EXAMPLE = re.compile(
    r"\b(?:examples?|usage|e\.g|for instance|outputs?|prints|you (?:can|could)|to (?:use|test|run)"
    r"|alternative(?:ly)?)\b|^\W*(?:before|original|old|current)\b|\bcurrently\b",
    re.IGNORECASE,
)
_PROSE_SUFFIXES = ("md", "markdown", "mdx", "rst", "txt", "adoc", "qmd", "tex")
_DATA_SUFFIXES = (
    *("json", "jsonl", "ipynb", "yml", "yaml", "toml", "ini", "cfg", "conf", "env", "properties"),
    *("csv", "tsv", "psv", "dat", "log", "po", "srt", "diff", "patch"),
)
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
    text = re.sub(r"[`*]", "", text).strip(" :")
    text = text[_end_of(_LEADER, text) :]
    text = _without_remark(unescaped(text[_end_of(_INTRODUCTION, text) :])).strip(" :")
    if re.search(r"\bcreate\b", line, re.IGNORECASE):
        text = re.sub(r"^(?:called|named) | (?:with|containing)\b.*", "", text)
    if wrapped := _WRAPPED.fullmatch(text):
        text = next(filter(None, wrapped.groups()))
    # Spaces are part of a path only where it cannot be a sentence.
    is_quoted = wrapped or any(text == unescaped("".join(parts)) for parts in quoted)
    may_hold_spaces = "/" in text.partition(" ")[0] or is_quoted
    is_spaced = may_hold_spaces and suffix_of(text).isalnum() and not re.search(r"\.\w+ ", text)
    if _PATH.fullmatch(text.replace(" ", "_") if is_spaced else text):
        return Label(text, whole, sentence=line)
    words = (word.strip("`*\"'(),:;!?").rstrip(".`*") for word in unescaped(line).split())
    # A quoted name is one word, whatever it holds.
    spaced = [name for _, name in _SPACED_NAME.findall(line)]
    words = (next((name for name in spaced if name.endswith(f" {w}")), w) for w in words)
    mentions = dict.fromkeys(word for word in words if _PATH.fullmatch(word.replace(" ", "_")))
    return Label("", whole, (*mentions, text), line)


def label_in_comment(line: str) -> Label:
    comment = _COMMENT.fullmatch(line.rstrip()) if len(line) < _LONGEST else None
    label = label_in(comment[1]) if comment and not line.startswith("#!") else Label()
    return label if suffix_of(label.path) or re.fullmatch(_BARE_NAMES, label.path) else Label()


def read_info(info: str) -> tuple[str, Label]:
    """Return a fence's language, and the path in `python:a.py` or `python title="a.py"`."""
    whole = bool(_WHOLE.search(info))
    info = unescaped(_WHOLE.sub("", info[:_LONGEST]))
    words = re.findall(r"[^\s:=\"'{},]+", info)
    path = next((word for word in words if _PATH.fullmatch(word) and suffix_of(word)), "")
    language = words[0].lower() if words and words[0] != path else ""
    # The path reaches back to its quote, its `=` or `:`, or the language.
    before = re.split(r"[:=\"'{},]", info[len(language) :].partition(path)[0])[-1] if path else ""
    before = before.lstrip()
    return language, Label(before[_end_of(_INTRODUCTION, before) :] + path, whole)


def introduces_example(label: Label) -> bool:
    return not label.path and bool(_EXAMPLE.search(re.sub(r"\S+[./]\w{2,}", "", label.sentence)))


def is_prose(path: str) -> bool:
    return suffix_of(path) in _PROSE_SUFFIXES


def is_data(path: str) -> bool:
    return suffix_of(path) in _DATA_SUFFIXES


def unescaped(path: str) -> str:
    """Remove Markdown's escapes from a path, and keep the backslashes that separate folders."""
    if "/" in path:
        return _ESCAPE.sub(r"\1", path)
    # Markdown escapes a character everywhere or nowhere, unlike the path `pkg\__init__.py`.
    for characters in ("_", "[]", "()"):
        if all(path.count(each) == path.count(f"\\{each}") for each in characters):
            path = re.sub(rf"\\([{re.escape(characters)}])", r"\1", path)
    return path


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


def _without_remark(text: str) -> str:
    """Remove what follows the path in `a.py - the tests`, but not from `01 - Intro.md`."""
    rest = _REMARK.sub("", text)
    return (
        text if suffix_of(text).isalnum() and not _PATH.fullmatch(rest.rpartition("/")[2]) else rest
    )


def _end_of(prefix: re.Pattern[str], text: str) -> int:
    found = prefix.match(text)
    return found.end() if found else 0
