"""Finds the syntax errors that a change brought into a YAML file or a Makefile."""

import re
from collections import Counter

from stepstack.core.findings import Finding
from stepstack.syntax.grammars import suffix_of
from stepstack.syntax.makefile_errors import makefile_errors
from stepstack.syntax.makefiles import is_makefile
from stepstack.syntax.yaml_errors import yaml_error

_BROKEN_ON_PURPOSE = re.compile(
    r"(test|spec|fixture).*(invalid|broken|bad|malformed|corrupt|error)", re.IGNORECASE
)


def is_config_file(path: str) -> bool:
    return suffix_of(path) in ("yaml", "yml") or is_makefile(path)


def new_config_errors(path: str, old: str | None, new: str) -> list[Finding]:
    """Return the errors that only `new` has. The texts have LF line ends."""
    if old is None and _BROKEN_ON_PURPOSE.search(path):
        errors = []
    elif is_makefile(path):
        errors = _new_makefile_errors(old or "", new)
    else:
        # The parser stops at the first error, so nothing is known about a file that had one.
        error = yaml_error(path, new)
        errors = [error] if error and not (old and yaml_error(path, old)) else []
        if old is None and error and error.code == "undefined-alias":
            errors = []  # Some tools join files, so that one has the anchors of another.
    return errors


def _new_makefile_errors(old: str, new: str) -> list[Finding]:
    errors = makefile_errors(new)
    if not errors:
        return []
    old_lines, new_lines = old.split("\n"), new.split("\n")
    before = makefile_errors(old)
    known = Counter((error.message, old_lines[error.line - 1]) for error in before)
    fresh = []
    for error in errors:
        key = error.message, new_lines[error.line - 1]
        known[key] -= 1
        if known[key] < 0:
            fresh.append(error)
    return fresh
