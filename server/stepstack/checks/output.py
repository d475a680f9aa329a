"""What a command printed, and the few lines of it that explain a failure."""

import itertools
import posixpath
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePath

from stepstack.checks.discovery.layout import is_test_side, text_at
from stepstack.checks.wording import cleaned, clipped, first_lines
from stepstack.core.findings import Finding, Span
from stepstack.workspace.snapshot import Snapshot

_PLACE = re.compile(r'File "([^"\n]+)", line (\d+)|(?<![\w./\\-])([\w./\\-]+\.\w+)[:(](\d+)')
_TROUBLE = re.compile(r"error\b|\bfail|panic|exception|assert|expected|not ok|[✕✖●]", re.IGNORECASE)
_CHATTER = re.compile(
    r"^\s*(at .*(node:|node_modules)|[\w .<>]+\(node:|node:internal|npm (ERR!|error)|> "
    r"|duration_ms|(type|failureType|code|name|location|operator|stack): "
    r"|note: run with `RUST_BACKTRACE|(Compiling|Finished|Running) |For more information about"
    r"|=== (RUN|CONT|PAUSE)|--- FAIL: |FAIL\t|# \S+ \[\S+\.test\]"
    r"|Traceback \(most recent|[-=_~^*.| ]+$|\[[\d,]+ bytes of output)"
)
_STACK_FRAME = re.compile(r"\s*at .*:\d+\)?$")
_MOST_LINES = 14
_LONGEST_DETAIL = 900


@dataclass(frozen=True)
class Output:
    runner: str
    raw: str
    status: int
    timed_out: bool
    tree: Snapshot
    roots: tuple[PurePath, ...]
    """The names that the copy goes by."""
    folder: str = ""

    @cached_property
    def text(self) -> str:
        return self.clean(self.raw).replace("\r\n", "\n")

    def clean(self, text: str) -> str:
        return cleaned(text, self.roots)

    def project_path(self, named: str) -> str | None:
        """Go and Java print a file's name alone, which will do if it is the only one."""
        path = posixpath.normpath(self.clean(named).replace("\\", "/"))
        for candidate in (posixpath.normpath(self.folder + path), path):
            if candidate in self.tree.paths:
                return candidate
        return self._by_name.get(path)

    def source(self, path: str, line: int) -> str:
        return "".join(text_at(self.tree, path).split("\n")[line - 1 : line]).strip()

    def finding(self, test: str = "", text: str | None = None) -> Finding:
        """The failure that `text` tells of; by default, the whole output."""
        lines = (self.text if text is None else self.clean(text)).split("\n")
        unrepeated = (line[:400] for line, _ in itertools.groupby(lines))
        lines = [line for line in unrepeated if line.strip() and not _CHATTER.match(line)]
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
            clipped(f"{test.rpartition('::')[2] or self.runner}: {_gist(excerpt) or ending}", 240),
            source=self.runner.strip("`"),
            detail="\n".join([*quoted, told or f"It printed nothing, and ended with {ending}."]),
            test=test,
            frames=tuple(sorted(frames, key=lambda frame: is_test_side(frame.path))),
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
    """From just before the first sign of trouble; with none, the end."""
    if len(lines) <= _MOST_LINES:
        return lines
    trouble = [index for index, line in enumerate(lines) if _TROUBLE.search(line)]
    # Passing tests have "error" in their names too, so trouble near a place comes first.
    placed = (i for i in trouble if any(map(_PLACE.search, lines[max(i - 1, 0) : i + 4])))
    start = next(placed, trouble[0] if trouble else len(lines))
    start = max(min(start - 1, len(lines) - _MOST_LINES), 0)
    return lines[start : start + _MOST_LINES]


def _gist(lines: list[str]) -> str:
    for pattern in (
        r"\w(Error|Exception)(:|$| \[)|error(\[\w+\])?:.{3}|assertion",
        _TROUBLE,
        r"\w",
    ):
        for line in lines:
            if re.search(pattern, line):
                return line.strip()
    return ""
