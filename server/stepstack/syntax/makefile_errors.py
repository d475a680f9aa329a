"""Finds the errors at which GNU make stops reading a Makefile, without running it.

To read a Makefile, make runs its `$(shell)` calls, so it is not asked itself.
"""

import re
from collections.abc import Iterator

from stepstack.core.findings import Finding

_OTHER_DIALECT = re.compile(
    r"^(\.\s*(if|for|-?include)|!\s*(if|include)|\.RECIPEPREFIX|[ \t]*\{[{%]|@\w+@)",
    re.MULTILINE | re.IGNORECASE,
)
_DEFINE = re.compile(r"((override|export|private)\s+)*define(\s+[^\s:+?=]|$)")
_CONDITION = re.compile(r"if(n?eq|n?def)(?![\w-])(?!\s*[:+?]*=)")
_DIRECTIVES = frozenset(
    {"include", "-include", "sinclude", "export", "unexport", "override", "private"}
    | {"undefine", "vpath", "load", "-load"}
)
_ASSIGNMENT = re.compile(r"[^:=]*:*=")


def makefile_errors(text: str) -> list[Finding]:
    if _OTHER_DIALECT.search(text):
        return []
    reader = _Reader()
    problems = [(at, problem) for at, line in _joined(text) if (problem := reader.read(at, line))]
    problems += [(at, "missing `endef`") for at in reader.definitions[:1]]
    problems += [(at, "missing `endif`") for at in reader.conditions]
    return [Finding("", at, "syntax-error", problem) for at, problem in problems]


class _Reader:
    def __init__(self) -> None:
        self.conditions: list[int] = []
        self.definitions: list[int] = []
        self._in_rule = False

    def read(self, number: int, line: str) -> str | None:
        """Take the next line, and return what is wrong with it."""
        code, is_tabbed = line.strip(), line.startswith("\t")
        if self.definitions:
            if not is_tabbed and re.match(r"endef(\s|#|$)", code):
                self.definitions.pop()
            elif not is_tabbed and re.match(r"define\s", code):
                self.definitions.append(number)
            return None
        literal, is_closed = _outside_references(code, comments=not (is_tabbed and self._in_rule))
        if is_tabbed and self._in_rule:
            return None if is_closed else "unterminated variable reference"
        word = re.split(r"[\s#]", code)[0]
        if not code or code.startswith("#"):
            return None
        if _CONDITION.match(code):
            self.conditions.append(number)
        elif word in ("else", "endif") and not re.match(r"\w+\s*[:+?]*=", code):
            if not self.conditions:
                return f"`{word}` has no `ifeq` or `ifdef` before it"
            if word == "endif":
                self.conditions.pop()
        elif _DEFINE.match(code):
            self.definitions.append(number)
        elif not is_closed:
            return "unterminated variable reference"
        else:
            return self._statement(line, word, literal)
        return None

    def _statement(self, line: str, word: str, literal: str) -> str | None:
        if word in _DIRECTIVES or _ASSIGNMENT.match(literal):
            # The branch that holds it may not be taken, and then the rule goes on.
            self._in_rule &= bool(self.conditions)
            return None
        if line.startswith("\t"):
            # make skips the lines of a branch that is not taken.
            return None if self.conditions else "this recipe line comes before any target"
        is_command = self._in_rule and line.startswith(" ") and re.search(r"\$[@<^]", line)
        calls_function = re.search(r"\$[({][\w-]+[ \t]", line)
        if ":" in literal or calls_function or not (literal.strip(" \t;") or is_command):
            self._in_rule = True  # What it expands to may be a rule.
            return None
        hint = ": a recipe line must start with a tab" if line.startswith(" ") else ""
        return f"missing separator{hint}"


def _joined(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line with its continuation lines, and the number of the first."""
    parts: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        continues = (len(line) - len(line.rstrip("\\"))) % 2
        parts.append(line[:-1] if continues else line)
        if not continues:
            yield number - len(parts) + 1, " ".join(parts)
            parts = []


def _outside_references(code: str, *, comments: bool) -> tuple[str, bool]:
    """Return the text outside `$(...)` and comments, and whether every reference is closed."""
    kept, opening, depth = [], "", 0
    for token in re.findall(r"\$.|\\#|[^$\\(){}#]+|.", code):
        if depth:
            depth += token.endswith(opening) - token.endswith(")" if opening == "(" else "}")
        elif token in ("$(", "${"):
            opening, depth = token[1], 1
        elif token == "#" and comments:
            break
        elif not token.startswith("$"):
            kept.append(token)
    return "".join(kept), not depth
