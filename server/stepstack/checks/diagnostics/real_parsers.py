"""Asks a language's own compiler about code that tree-sitter rejects, since that is often valid."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from stepstack.checks.diagnostics.c_includes import compiler_flags, is_cpp
from stepstack.checks.diagnostics.servers.pool import LanguageServers
from stepstack.core.cancel import CancelToken
from stepstack.sandbox.copy import Copy
from stepstack.sandbox.copy_folders import remove_path
from stepstack.syntax.grammars import language_of, suffix_of
from stepstack.workspace.snapshot import Snapshot

_TIMEOUT = 60.0
_REMEMBERED = 64
_C_SYNTAX_ERROR = re.compile(
    r"error: (expected|missing terminating|unterminated|stray|extraneous|#e\w+ without)"
)
_BABEL = (
    "require(require.resolve('@babel/parser', {paths: ['.']}))"
    ".parse(require('fs').readFileSync(process.argv[1], 'utf8'),"
    " {sourceType: 'unambiguous', plugins: ['flow', 'jsx']})"
)


@dataclass(frozen=True)
class _Parser:
    program: str
    arguments: list[str]
    """The last is the name of the file to read."""
    files: dict[str, str] = field(default_factory=dict)


class RealParsers:
    def __init__(
        self, servers: LanguageServers, is_compiled: Callable[[Snapshot, str], bool]
    ) -> None:
        """`is_compiled` tells whether a build or a language server of the checks reads a file."""
        self._servers, self._is_compiled = servers, is_compiled
        self._accepted: list[tuple[str, int]] = []

    def accept(self, tree: Snapshot, path: str, text: str, cancel: CancelToken) -> bool:
        """Check whether a real tool overrules tree-sitter's errors in this version of a file."""
        key = path, hash(text.strip())
        if key in self._accepted:
            return True
        if language_of(path) in ("c", "cpp"):
            answer = self._ask_c_compiler(tree, path, text, cancel)
            accepted = self._is_compiled(tree, path) if answer is None else answer
        else:
            accepted = any(self._parses(tree, path, p, cancel) for p in _parsers(path, text))
        if accepted:
            self._accepted = [key, *self._accepted[:_REMEMBERED]]
        return accepted

    def _parses(self, tree: Snapshot, path: str, parser: _Parser, cancel: CancelToken) -> bool:
        program = next(self._servers.programs(parser.program, tree, path), None)
        if program is None:
            return False
        with self._servers.checkout(tree, cancel) as copy:
            folder = _written(copy, parser.files)
            arguments = [word.replace("{folder}", str(folder)) for word in parser.arguments]
            command = [program, *arguments[:-1], str(folder / arguments[-1])]
            return copy.run(command, timeout=_TIMEOUT, cancel=cancel).status == 0

    def _ask_c_compiler(
        self, tree: Snapshot, path: str, text: str, cancel: CancelToken
    ) -> bool | None:
        """Return whether the code parses, or None if there is no compiler or it cannot tell."""
        as_cpp = is_cpp(tree, path, text)
        names = ("c++", "clang++", "g++") if as_cpp else ("cc", "clang", "gcc")
        found = (program for name in names for program in self._servers.programs(name, tree, path))
        if (program := next(found, None)) is None:
            return None
        with self._servers.checkout(tree, cancel) as copy:
            name = "source.cpp" if as_cpp else "source.c"
            flags = compiler_flags(tree, path, text, copy.inside)
            standard = ["-std=gnu++2b" if as_cpp else "-std=gnu2x"]
            file = str(_written(copy, {name: text}) / name)
            for newest in (standard, []):
                command = [program, "-fsyntax-only", "-w", *newest, *flags, file]
                result = copy.run(command, timeout=_TIMEOUT, cancel=cancel, env={"LC_ALL": "C"})
                if result.status == 0:
                    return True
        is_stuck = "fatal error" in result.output or "unknown type name" in result.output
        return False if _C_SYNTAX_ERROR.search(result.output) and not is_stuck else None


def _parsers(path: str, text: str) -> Iterator[_Parser]:
    """Yield the commands that only parse the text. It is valid if any of them succeeds."""
    language, suffix = language_of(path), suffix_of(path)
    name = f"source.d.{suffix}" if f".d.{suffix}" in path else f"source.{suffix}"
    files = {name: text}
    if language == "go":
        yield _Parser("gofmt", ["-l", name], files)
    elif language == "rust":
        # rustc parses a module that is configured out, and does nothing else with it.
        module = {name: f"#[cfg(any())] mod unused {{\n{text}\n}}"}
        for edition in ("2021", "2024", "2015"):
            options = ["--edition", edition, "--crate-type=lib", "--emit=metadata"]
            yield _Parser("rustc", [*options, "--out-dir", "{folder}", name], module)
    elif language == "java":
        only_parse = [
            "-proc:none",
            "-XDshould-stop.ifNoError=PARSE",
            "-XDshould-stop.ifError=PARSE",
        ]
        yield _Parser("javac", [*only_parse, "-encoding", "UTF-8", name], files)
    elif language in ("javascript", "typescript"):
        for kind in {"js": ("mjs", "cjs"), "mjs": ("mjs",), "cjs": ("cjs",)}.get(suffix, ()):
            yield _Parser("node", ["--check", f"source.{kind}"], {f"source.{kind}": text})
        if language == "javascript" and "@flow" in text:
            yield _Parser("node", ["-e", _BABEL, name], files)
        options_of_tsc = {"noResolve": True, "allowJs": True, "jsx": "preserve", "noEmit": True}
        settings = {
            "compilerOptions": {**options_of_tsc, "noLib": True, "types": []},
            "files": [name],
        }
        with_settings = {**files, "tsconfig.json": json.dumps(settings)}
        yield _Parser("tsc", ["--listFilesOnly", "-p", "tsconfig.json"], with_settings)
        yield _Parser("esbuild", ["--log-level=error", name], files)


def _written(copy: Copy, files: dict[str, str]) -> Path:
    folder = copy.scratch / "parse"
    remove_path(folder)
    folder.mkdir()
    for name, text in files.items():
        (folder / name).write_bytes(text.encode(errors="replace"))
    return folder
