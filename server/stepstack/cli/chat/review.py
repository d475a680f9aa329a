"""Reviews waiting work file by file, or hunk by hunk."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stepstack.cli.chat.chat import Chat
from stepstack.cli.chat.screen import Choices
from stepstack.cli.output import diff_lines
from stepstack.core.changes import FileChange
from stepstack.core.hunks import hunks_of, with_hunks
from stepstack.core.runs import RunReport
from stepstack.core.selection import Selection

_KEYS = {"y": "Accept", "n": "Reject", "s": "Skip", "q": "Skip the rest"}


@dataclass(frozen=True)
class _Part:
    change: FileChange
    hunk: str | None = None


def review_parts(chat: Chat, report: RunReport, *, by_hunk: bool) -> None:
    """Ask about each part. Nothing happens before the last answer, or at all after Ctrl-C."""
    parts = [part for change in report.proposed for part in _parts(change, by_hunk)]
    decided: dict[str, list[_Part]] = {"y": [], "n": [], "s": []}
    for number, part in enumerate(parts, 1):
        chat.print(*diff_lines([part.change]))
        key = chat.choose(Choices(f"{'Hunk' if by_hunk else 'File'} {number}/{len(parts)}", _KEYS))
        if key is None:
            return
        if key == "q":
            break
        decided[key].append(part)
    accepted, rejected = decided["y"], decided["n"]
    if accepted:
        job = chat.project.accept(report.run, only=_selection(accepted))
        report = chat.execute(job, shows_diff=not rejected)
    # If the accepted part failed its checks, it may need what was to be rejected.
    was_delivered = not accepted or (report.status == "waiting" and not report.stop_code)
    if rejected and was_delivered:
        is_the_rest = len(accepted) + len(rejected) == len(parts)
        chat.end_job(chat.project.reject(report.run, None if is_the_rest else _selection(rejected)))


def _parts(change: FileChange, by_hunk: bool) -> Iterator[_Part]:
    hunks = hunks_of(change) if by_hunk else []
    for hunk in hunks:
        yield _Part(FileChange(change.path, change.before, with_hunks(change, [hunk.id])), hunk.id)
    if not hunks:
        yield _Part(change)


def _selection(parts: Sequence[_Part]) -> Selection:
    paths = [part.change.path for part in parts if not part.hunk]
    return Selection(paths, [part.hunk for part in parts if part.hunk])
