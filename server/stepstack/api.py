"""The Python API. Import these names from `stepstack` itself."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypedDict, Unpack, get_args

from stepstack.app.disk_front import DiskFront
from stepstack.app.job import Job
from stepstack.app.project import Project
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import UsageError
from stepstack.core.events import Event
from stepstack.core.evidence import Required
from stepstack.core.findings import Verdict
from stepstack.core.runs import ALLOWABLE, Question, Request, RunReport
from stepstack.core.selection import Selection

Names = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


class Options(TypedDict, total=False):
    """Every function takes these."""

    root: str | os.PathLike[str]
    settings: Mapping[str, object]
    on_event: Callable[[Event], None]
    on_question: Callable[[Question], str | None]
    cancel: CancelToken


def run(
    request: str,
    *,
    files: Names = (),
    goals: Names = (),
    plan: str | None = None,
    dry_run: bool = False,
    commit: bool = False,
    max_calls: int | None = None,
    require: Required | None = None,
    allow_test_changes: bool = False,
    allow_unconfined: bool = False,
    allow: str | Sequence[str] = (),
    **options: Unpack[Options],
) -> RunReport:
    """Carry out a request, and write the result to disk if it passes the checks."""
    _require_text(request=request)
    _optional_text(plan=plan)
    _require_count(max_calls)
    wanted = Request(
        request,
        files=_names(files),
        goals=_names(goals),
        plan=plan,
        dry_run=dry_run,
        commit=commit,
        max_calls=max_calls,
        require=require,
        allow_test_changes=allow_test_changes,
        allow_unconfined=allow_unconfined,
        allow=_allowed(allow),
    )
    return _ApiCall(**options).execute(lambda project: project.start(wanted))


def ask(
    question: str,
    *,
    files: Names = (),
    after: str | None = None,
    max_calls: int | None = None,
    allow_unconfined: bool = False,
    allow: str | Sequence[str] = (),
    **options: Unpack[Options],
) -> RunReport:
    """Answer a question, and change nothing. `after` is a run whose conversation it continues."""
    _require_text(question=question)
    _optional_text(after=after)
    _require_count(max_calls)
    wanted = Request(
        question,
        files=_names(files),
        mode="ask",
        max_calls=max_calls,
        allow_unconfined=allow_unconfined,
        allow=_allowed(allow),
    )
    return _ApiCall(**options).execute(
        lambda project: project.follow_up(after, wanted) if after else project.start(wanted)
    )


def apply(reply: str, *, checks: bool = True, **options: Unpack[Options]) -> RunReport:
    """Apply a reply from any chat, through the same checks."""
    _require_text(reply=reply)
    wanted = Request("Apply a pasted reply", reply=reply, checks=checks)
    return _ApiCall(**options).execute(lambda project: project.start(wanted))


def resume(
    run: str | None = None,
    *,
    answer: str | None = None,
    allow: str | Sequence[str] = (),
    **options: Unpack[Options],
) -> RunReport:
    _optional_text(run=run, answer=answer)
    given: dict[str, Any] = {"allow": _allowed(allow)} if allow else {}
    return _ApiCall(**options).execute(lambda project: project.resume(run, answer=answer, **given))


def revise(
    request: str,
    run: str | None = None,
    *,
    allow: str | Sequence[str] = (),
    **options: Unpack[Options],
) -> RunReport:
    """Continue a run's conversation. A run that is under way gets the request at its next turn."""
    _require_text(request=request)
    _optional_text(run=run)
    given: dict[str, Any] = {"allow": _allowed(allow)} if allow else {}
    return _ApiCall(**options).execute(
        lambda project: project.send(run, request) or project.revise(run, request, **given)
    )


def accept(
    run: str | None = None,
    *,
    unverified: bool = False,
    only: Names | None = None,
    hunks: str | Sequence[str] | None = None,
    **options: Unpack[Options],
) -> RunReport:
    """Deliver waiting work: all of it, or `only` some files and folders, and some `hunks`."""
    _optional_text(run=run)
    part = _selection(only, hunks)
    return _ApiCall(**options).execute(lambda project: project.accept(run, unverified, part))


def reject(
    run: str | None = None,
    *,
    only: Names | None = None,
    hunks: str | Sequence[str] | None = None,
    **options: Unpack[Options],
) -> RunReport:
    """Drop waiting work: all of it, or `only` some files and folders, and some `hunks`."""
    _optional_text(run=run)
    part = _selection(only, hunks)
    return _ApiCall(**options).execute(lambda project: project.reject(run, part))


def commit(
    run: str | None = None, *, message: str | None = None, **options: Unpack[Options]
) -> RunReport:
    """Commits what a run delivered, and nothing else."""
    _optional_text(run=run, message=message)
    return _ApiCall(**options).execute(lambda project: project.commit(run, message))


def undo(run: str | None = None, **options: Unpack[Options]) -> RunReport:
    _optional_text(run=run)
    return _ApiCall(**options).execute(lambda project: project.undo(run))


def check(
    *, since: str | None = None, require: Required | None = None, **options: Unpack[Options]
) -> Verdict:
    """Run the checks on the project as it is, or on its changes since a git commit."""
    _optional_text(since=since)
    if require is not None and (since is None or require not in get_args(Required)):
        raise UsageError('`require` takes "exercised" or "proved", and needs `since`.')
    call = _ApiCall(**options)
    with closing(Project(Path(call.root), call.settings)) as project:
        emit = DiskFront(project, call.on_event).emit
        if since is None:
            return project.check(call.cancel, emit)
        return project.check_since(since, require, call.cancel, emit)


@dataclass(frozen=True)
class _ApiCall:
    root: str | os.PathLike[str] = "."
    settings: Mapping[str, object] | None = None
    on_event: Callable[[Event], None] | None = None
    on_question: Callable[[Question], str | None] | None = None
    cancel: CancelToken = field(default_factory=CancelToken)

    def execute(self, make_job: Callable[[Project], Job | RunReport]) -> RunReport:
        with closing(Project(Path(self.root), self.settings)) as project:
            front = DiskFront(project, self.on_event, self.on_question)
            job = make_job(project)
            return job.execute_until(self.cancel, front) if isinstance(job, Job) else job


def _require_text(**arguments: object) -> None:
    for name, value in arguments.items():
        if not isinstance(value, str):
            raise UsageError(f"`{name}` takes text, not {type(value).__name__}. Pass a str.")


def _allowed(given: str | Sequence[str]) -> tuple[str, ...]:
    names = _names(given)
    if unknown := [name for name in names if name not in ALLOWABLE]:
        raise UsageError(f"`allow` cannot take {unknown[0]!r}. Pass {' or '.join(ALLOWABLE)}.")
    return names


def _selection(only: Names | None, hunks: str | Sequence[str] | None) -> Selection | None:
    if only is None and hunks is None:
        return None
    return Selection(*(() if given is None else _names(given) for given in (only, hunks)))


def _require_count(max_calls: object) -> None:
    if max_calls is not None and not (isinstance(max_calls, int) and max_calls > 0):
        raise UsageError(f"`max_calls` is {max_calls!r}. Pass a whole number above 0, or None.")


def _optional_text(**arguments: object) -> None:
    _require_text(**{name: value for name, value in arguments.items() if value is not None})


def _names(given: Names) -> tuple[str, ...]:
    several = [given] if isinstance(given, str | os.PathLike) else given
    try:
        return tuple(map(os.fsdecode, several))
    except TypeError:
        raise UsageError(f"{given!r} is neither a name nor a list of names. Pass one.") from None
