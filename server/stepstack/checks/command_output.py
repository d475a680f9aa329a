"""What a command printed, and the few lines of it that explain a failure."""

import itertools
import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

from stepstack.checks.discovery.packages import folders_above
from stepstack.core.findings import Finding, Span
from stepstack.core.phrases import listed
from stepstack.syntax.test_files import is_test_file
from stepstack.workspace.snapshot import Snapshot

_PLACE = re.compile(r'File "([^"\n]+)", line (\d+)|(?<![\w./\\-])([\w./\\-]+\.\w+)[:(]\[?(\d+)')
_FAILURE_WORD = re.compile(
    r"error\b|\bfail|panic|exception|assert|expected|not ok|[✕✖●]", re.IGNORECASE
)
_BOILERPLATE = re.compile(
    r"^\s*(at .*(node:|node_modules)|[\w .<>]+\(node:|node:internal|npm (ERR!|error)|> "
    r"|duration_ms|(type|failureType|code|name|location|operator|stack): "
    r"|note: run with `RUST_BACKTRACE|(Compiling|Finished|Running) |For more information about"
    r"|=== (RUN|CONT|PAUSE)|--- FAIL: |FAIL\t|# \S+ \[\S+\.test\]"
    r"|\[INFO\]|\[ERROR\] COMPILATION ERROR"
    r"|Traceback \(most recent|[-=_~^*.| ]+$|\[[\d,]+ bytes of output)"
)
_STACK_FRAME = re.compile(r"\s*at .*:\d+\)?$")
_NOISE = (
    (re.compile(r"\x1b\[[0-9;?]*[A-Za-z]"), ""),
    (re.compile(r"<(?:[\w<>]+\.)*(\w+) object at 0x[0-9a-fA-F]+>"), r"<\1>"),
    (re.compile(r" at 0x[0-9a-fA-F]+| id='\d+'"), ""),
    (re.compile(r"[^\s'\"(]*pytest-of-[^/\\]+[/\\]pytest-\d+[/\\][^/\\\s'\")]+"), "tmp_path"),
    (re.compile(r"[;,]? (?:finished )?in \d+\.\d+ ?m?s\b| \(\d+(?:\.\d+)? ?m?s\)"), ""),
    (re.compile(r"(?<=thread ')([^']*') \(\d+\)"), r"\1"),
)
_MOST_LINES = 14
_LONGEST_DETAIL = 900


@dataclass(frozen=True)
class CommandOutput:
    runner: str
    raw: str
    status: int
    timed_out: bool
    tree: Snapshot
    roots: tuple[PurePath, ...]
    """The paths under which a tool may name the private copy."""
    folder: str = ""

    @cached_property
    def text(self) -> str:
        return self.clean(self.raw).replace("\r\n", "\n")

    def clean(self, text: str) -> str:
        return cleaned(text, self.roots)

    def project_path(self, named: str) -> str | None:
        """Return the project's file that a tool named. A bare name counts if it is unique."""
        path = posixpath.normpath(self.clean(named).replace("\\", "/"))
        if self.clean(named) != named and path in self.tree.paths:
            return path  # It was an absolute path into the copy.
        # Cargo counts from the root of the workspace, wherever it was started.
        for folder in folders_above(self.folder):
            candidate = posixpath.normpath(folder + path)
            if candidate in self.tree.paths:
                return candidate
        return self._by_name.get(path)

    def source(self, path: str, line: int) -> str:
        return "".join(self.tree.peek_text(path).split("\n")[line - 1 : line]).strip()

    def finding(self, test: str = "", text: str | None = None) -> Finding:
        """Return the failure that `text` describes. The default is the whole output."""
        lines = (self.text if text is None else self.clean(text)).split("\n")
        unrepeated = (line[:400] for line, _ in itertools.groupby(lines))
        lines = [line for line in unrepeated if line.strip() and not _BOILERPLATE.match(line)]
        excerpt = _excerpt(lines)
        frames = self._frames(excerpt) or self._frames(lines[-200:])
        quoted = [
            f"{frame.path}:{frame.first}\n  {clipped(source, 200)}"
            for frame in frames[:2]
            if (source := self.source(frame.path, frame.first))
            and not any(source in line for line in excerpt)
        ]
        words = [line for line in excerpt if not (quoted and _STACK_FRAME.match(line))]
        told = clipped("\n".join(first_lines(words, _MOST_LINES)), _LONGEST_DETAIL)
        ending = f"exit status {self.status}"
        place = frames[0] if frames else Span("", 0, 0)
        return Finding(
            place.path,
            place.first,
            "test-failed",
            clipped(
                f"{test.rpartition('::')[2] or self.runner}: {_main_line(excerpt) or ending}", 240
            ),
            source=self.runner.strip("`"),
            detail="\n".join([*quoted, told or f"It printed nothing, and ended with {ending}."]),
            test=test,
            frames=tuple(sorted(frames, key=lambda frame: is_test_file(frame.path))),
        )

    def _frames(self, lines: list[str]) -> list[Span]:
        frames: dict[Span, None] = {}
        for line in lines:
            for found in _PLACE.finditer(line):
                if path := self.project_path(found[1] or found[3]):
                    number = int(found[2] or found[4])
                    frames[Span(path, number, number)] = None
        return list(frames)[:8]

    @cached_property
    def _by_name(self) -> dict[str, str | None]:
        names: dict[str, str | None] = {}
        for path in self.tree.paths:
            name = posixpath.basename(path)
            names[name] = None if name in names else path
        return names


def _excerpt(lines: list[str]) -> list[str]:
    """Return the lines from just before the first sign of failure, or else the last ones."""
    if len(lines) <= _MOST_LINES:
        return lines
    trouble = [index for index, line in enumerate(lines) if _FAILURE_WORD.search(line)]
    # Passing tests have "error" in their names too, so trouble near a place comes first.
    placed = (i for i in trouble if any(map(_PLACE.search, lines[max(i - 1, 0) : i + 4])))
    start = next(placed, trouble[0] if trouble else len(lines))
    start = max(min(start - 1, len(lines) - _MOST_LINES), 0)
    return lines[start : start + _MOST_LINES]


def _main_line(lines: list[str]) -> str:
    for pattern in (
        r"\w(Error|Exception)(:|$| \[)|error(\[\w+\])?:.{3}|assertion",
        _FAILURE_WORD,
        r"\w",
    ):
        for line in lines:
            if re.search(pattern, line):
                return line.strip()
    return ""


def cleaned(text: str, roots: Iterable[PurePath | str]) -> str:
    """Remove what differs between runs: colours, addresses, timings and the copy's folder."""
    for root in sorted(map(str, roots), key=len, reverse=True):
        if re.match(r"[A-Za-z]:", root):
            # Tools on Windows differ in the drive letter's case and in their separators.
            spelled = r"[\\/]+".join(map(re.escape, re.split(r"[\\/]+", root)))
            text = re.sub(rf"(?:file:///?)?{spelled}[\\/]+", "", text, flags=re.IGNORECASE)
        for prefix in (f"file://{root}/", f"{root}/", f"{root}\\"):
            text = text.replace(prefix, "")
    for pattern, replacement in _NOISE:
        text = pattern.sub(replacement, text)
    return text


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 3] + "..."


def first_lines(lines: Sequence[str], most: int, width: int = 200) -> list[str]:
    return [clipped(line.rstrip(), width) for line in lines if line.strip()][:most]


def some_of(names: Iterable[str]) -> str:
    return listed(sorted(names), 3)
