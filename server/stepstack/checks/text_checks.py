"""The checks that read only the changed files: syntax and shell scripts."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from stepstack.checks.check_protocol import CheckRequest, CheckResult
from stepstack.checks.diagnostics.real_parsers import RealParsers
from stepstack.checks.diagnostics.source_lines import with_source_line
from stepstack.core.cancel import CancelToken
from stepstack.core.findings import Finding
from stepstack.core.text import is_binary
from stepstack.syntax.grammars import language_of
from stepstack.syntax.new_errors import may_be_overruled, new_syntax_errors
from stepstack.workspace.snapshot import Snapshot

FindScriptErrors = Callable[[Snapshot, str, bytes], list[Finding]]
"""Takes a tree, a script's path and its bytes."""

# Each step of a run is checked with all the files that earlier steps changed.
_cached_syntax_errors = lru_cache(maxsize=256)(new_syntax_errors)
_LARGEST_CACHED = 50_000
_SHELL_SCRIPT = re.compile(r"#!.*\b(ba|da|z|k)?sh\b")


@dataclass(frozen=True)
class SyntaxCheck:
    parsers: RealParsers
    name = "syntax"
    folder = ""
    basic = True

    def covers(self, path: str) -> bool:
        return language_of(path) is not None

    def run(self, tree: Snapshot, request: CheckRequest, cancel: CancelToken) -> CheckResult:
        result = CheckResult()
        for path, old, new in _changed_texts(tree, request):
            small = len(new) + len(old or "") <= _LARGEST_CACHED
            errors = (_cached_syntax_errors if small else new_syntax_errors)(path, old, new)
            if errors and may_be_overruled(path) and self.parsers.accept(tree, path, new, cancel):
                continue
            lines = new.split("\n") if errors else []
            result.findings += [with_source_line(error, lines) for error in errors]
        return result


@dataclass(frozen=True)
class ScriptCheck:
    """Compares a shell script's options and paths with the repository's."""

    find_errors: FindScriptErrors
    name = "scripts"
    folder = ""
    basic = False

    def covers(self, path: str) -> bool:
        return path.endswith((".sh", ".bash"))

    def applies(self, tree: Snapshot) -> bool:
        return any(self._is_script(path, tree.peek_text(path)) for path in tree.overlay)

    def run(self, tree: Snapshot, request: CheckRequest, cancel: CancelToken) -> CheckResult:
        result = CheckResult()
        for path, origin in _changed_text_files(tree, request):
            if self._is_script(path, tree.peek_text(path)):
                found = self.find_errors(tree, path, tree.peek(path) or b"")
                old = origin and tree.base.peek(origin)
                before = self.find_errors(tree.base, path, old) if old and found else []
                known = {(finding.code, finding.message) for finding in before}
                result.add(
                    CheckResult.of([replace(f, old=(f.code, f.message) in known) for f in found])
                )
        return result

    def _is_script(self, path: str, text: str) -> bool:
        return self.covers(path) or bool(_SHELL_SCRIPT.match(text))


def _changed_texts(tree: Snapshot, request: CheckRequest) -> Iterator[tuple[str, str | None, str]]:
    """Yield each changed text file's path, its old text if it had one, and its new text."""
    for path, origin in _changed_text_files(tree, request):
        yield path, origin and tree.base.peek_text(origin), tree.peek_text(path)


def _changed_text_files(tree: Snapshot, request: CheckRequest) -> Iterator[tuple[str, str | None]]:
    """Yield each changed text file's path, and its path before the change if it had one."""
    base = tree.base
    origins = {request.renaming.path(path): path for path in tree.overlay if path in base.paths}
    for path, data in sorted(tree.overlay.items()):
        if data is not None and not is_binary(data):
            yield path, path if path in base.paths else origins.get(path)
