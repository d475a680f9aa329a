"""Recognises a block that is not the file's text as it should be saved.

A chat may number a file's lines or escape them, and a model may send another tool's markers, a
diff or a command in a file's place. Most of these are known by comparing the block with the file.
"""

import html
import posixpath
import re
from collections.abc import Sequence

from stepstack.core.errors import InvalidReply
from stepstack.edits.lost_lines import has_content
from stepstack.edits.parse import reasoning
from stepstack.edits.parse.labels import is_data, is_prose, sample_path
from stepstack.edits.parse.line_numbers import without_line_numbers
from stepstack.syntax.grammars import suffix_of

_OLD_MARKER = re.compile(
    r"\W*+(?:SEARCH|FIND|ORIGINAL|OLD|BEFORE)\W*+|<{4,}.*|<(?i:search|find|old\w*|original)>"
)
_NEW_MARKER = re.compile(
    r"\W*+(?:REPLACE(?: WITH)?|UPDATED|NEW|AFTER)\W*+|>{4,}.*|<(?i:replace\w*|new\w*|updated)>"
)
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|#39|#x27);")
_QUOTED = re.compile(r""""(?:[^"\\]++|\\.)*+"?|'[^']*+'?""")
_MARKUP = ("html", "htm", "xml", "svg", "xhtml", "vue", "svelte", "jsx", "tsx", "erb", "j2")
_COMMAND = re.compile(
    r"\$ |>>> |\./|(?:sudo|python3?|pytest|pip3?|uv|poetry|npm|npx|yarn|pnpm|node|go|cargo|make|git"
    r"|docker|bundle|ruby|dotnet|mvn|gradle|composer|php|bash|sh|cd|chmod|cat|rm|mv|cp|touch|mkdir"
    r"|curl|kubectl|terraform|psql|sqlite3|source|open)(?: (?![=<>~!:(])|$)"
)
_SCRIPTS = ("sh", "bash", "zsh", "fish", "ps1", "bat", "cmd", "mk", "sbatch", "slurm")


def refuse_garbled(path: str, file: Sequence[str], block: Sequence[str]) -> None:
    """Raise InvalidReply if the block has marks from the chat that would end up in the file."""
    known = {line.strip() for line in file if has_content(line)}
    if _has_markers(known, block):
        raise InvalidReply(
            f"The block for {path} has edit markers of an unknown kind. "
            "Use `<<<<<<< SEARCH`, `=======` and `>>>>>>> REPLACE`."
        )
    checks = (
        (_is_numbered, "has line numbers"),
        (_is_html_escaped, "has HTML entities, such as `&lt;`, in place of characters"),
        (_is_backslash_escaped, 'has `\\n` or `\\"` in place of line breaks or quotes'),
        (_is_quoted, "has `>` before each line"),
        (_ends_with_stray_tag, "ends with a tag that nothing opened"),
    )
    for check, fault in checks:
        if check(path, known, block):
            raise InvalidReply(
                f"The block for {path} {fault}. Send the text exactly as the file should hold it. "
                "If it does, use a search block."
            )


def is_bare_diff(path: str, file: Sequence[str], block: Sequence[str]) -> bool:
    """Check whether the block is a diff's `+` and `-` lines, without any header."""
    exact, known = set(file), set(map(str.strip, file)) - {""}
    signed = [line for line in block if line.startswith(("+", "-")) and line.strip() not in known]
    removed = [line[1:] for line in signed if line[0] == "-" and line[1:].strip() in known]
    added = [line[1:] for line in signed if line[0] == "+"]
    if not signed or not known or suffix_of(path) in ("diff", "patch"):
        return False
    if removed and added:
        return exact.issuperset(removed) or not is_prose(path)
    # With one sign only, it may as well be a list. A diff indents the lines around the change.
    context = [line for line in block if line.strip() and not line.startswith(("+", "-"))]
    if context and all(line[0] == " " and line[1:] in exact for line in context):
        return bool(removed or added)
    is_indented = any(line.startswith(("  ", "\t")) for line in (*added, *removed))
    return is_indented and not is_prose(path) and exact.issuperset(removed)


def is_command(path: str, language: str, file: Sequence[str], block: Sequence[str]) -> bool:
    """Check whether a block under a file's name is a command to run, and not that file's text."""
    lines = [line.strip() for line in block if line.strip() and not line.startswith("# ")]
    is_shell = sample_path(language) == sample_path("sh")
    if not lines or not (is_shell or (file and not language)) or lines[0].startswith("#!"):
        return False
    if not set(lines).isdisjoint(map(str.strip, file)):
        return False
    name = posixpath.basename(path)
    uses_file = any(name == word.rpartition("/")[2] for word in lines[0].split())
    if not suffix_of(name.lstrip(".")) or suffix_of(path) in _SCRIPTS:
        return uses_file and bool(_COMMAND.match(lines[0]))
    is_call = _COMMAND.match(lines[0]) and (" " in lines[0] or not is_prose(path))
    return bool(is_call) or (is_shell and uses_file)


def _fits_better(known: set[str], cleaned: Sequence[str], block: Sequence[str]) -> bool:
    """Check whether the cleaned block has more of the file's lines than the block as sent."""
    return len(known & {*map(str.strip, cleaned)}) > len(known & {*map(str.strip, block)})


def _is_code(path: str) -> bool:
    return not (is_prose(path) or is_data(path))


def _has_markers(known: set[str], block: Sequence[str]) -> bool:
    lines = [line.strip() for line in block if has_content(line) or line.startswith(("<<", ">>"))]
    for number, line in enumerate(lines[:-1]):
        if line not in known and lines[number + 1] in known and _OLD_MARKER.fullmatch(line):
            return any(_NEW_MARKER.fullmatch(x) and x not in known for x in lines[number + 1 :])
    return False


def _is_numbered(path: str, known: set[str], block: Sequence[str]) -> bool:
    bare = without_line_numbers(block)
    if bare is None or any(line.strip() in known for line in block):
        return False
    has_gutter = len(block) > 1 and re.match(r" *\d+(?: ?[|│]|→|\t|: )", block[0])
    return _fits_better(known, bare, block) or bool(has_gutter and _is_code(path))


def _is_html_escaped(path: str, known: set[str], block: Sequence[str]) -> bool:
    text = "\n".join(block)
    if not _ENTITY.search(text) or re.search(r"<|&(?!#?\w+;)", text):
        return False
    if any(map(_ENTITY.search, known)):
        return False
    if "&amp;&amp;" in text or _fits_better(known, html.unescape(text).split("\n"), block):
        return True
    if suffix_of(path) in _MARKUP:
        return "&lt;/" in text
    return _is_code(path) and any(_ENTITY.search(_QUOTED.sub("", line)) for line in block)


def _is_backslash_escaped(path: str, known: set[str], block: Sequence[str]) -> bool:
    text = "\n".join(block).strip()
    if '\\"' in text and not re.search(r'(?<!\\)"', text):
        unquoted = text.replace('\\"', '"').replace("\\n", "\n")
        if _fits_better(known, unquoted.split("\n"), block):
            return True
    if "\\n" not in text or text.count("\\n") <= text.count("\n"):
        return False
    is_one_line = "\n" not in text and _QUOTED.sub("", text).count("\\n") > 2
    is_one_line &= suffix_of(path) not in ("tex", "sed")
    return is_one_line or _fits_better(known, re.split(r"(?:\\r)?\\n|\n", text), block)


def _is_quoted(path: str, known: set[str], block: Sequence[str]) -> bool:
    if is_prose(path) or not all(line.startswith(">") for line in block if line):
        return False
    return _fits_better(known, [line[1:] for line in block], block)


def _ends_with_stray_tag(path: str, known: set[str], block: Sequence[str]) -> bool:
    last = next(filter(str.strip, reversed(block)), "").strip()
    tag = re.fullmatch(r"</([\w:]+)>", last)
    if not tag or last in known or any(f"<{tag[1]}" in line for line in (*block, *known)):
        return False
    is_ours = tag[1] in ("file", "content", "code", "answer") or reasoning.CLOSING.match(last)
    return bool(is_ours) or not any("<" in line for line in block if line.strip() != last)
