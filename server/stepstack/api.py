"""The Python API. Import these names from `stepstack` itself."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict, Unpack

from stepstack.app.disk_front import DiskFront
from stepstack.app.job import Job
from stepstack.app.project import Project
from stepstack.core.cancel import CancelToken
from stepstack.core.events import Event
from stepstack.core.findings import Verdict
from stepstack.core.runs import Question, Request, RunReport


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
    files: Sequence[str] = (),
    goals: Sequence[str] = (),
    plan: str | None = None,
    dry_run: bool = False,
    max_calls: int | None = None,
    allow_test_changes: bool = False,
    allow_unconfined: bool = False,
    **options: Unpack[Options],
) -> RunReport:
    """Carries out a request, and writes the result to disk if it passes the checks."""
    wanted = Request(
        request,
        files=tuple(files),
        goals=tuple(goals),
        plan=plan,
        dry_run=dry_run,
        max_calls=max_calls,
        allow_test_changes=allow_test_changes,
        allow_unconfined=allow_unconfined,
    )
    return _Call(**options).execute(lambda project: project.start(wanted))


def apply(reply: str, *, checks: bool = True, **options: Unpack[Options]) -> RunReport:
    """Applies a reply from any chat, through the same checks."""
    wanted = Request("Apply a pasted reply", reply=reply, checks=checks)
    return _Call(**options).execute(lambda project: project.start(wanted))


def resume(
    run: str | None = None, *, answer: str | None = None, **options: Unpack[Options]
) -> RunReport:
    return _Call(**options).execute(lambda project: project.resume(run, answer=answer))


def revise(request: str, run: str | None = None, **options: Unpack[Options]) -> RunReport:
    return _Call(**options).execute(lambda project: project.revise(run, request))


def accept(
    run: str | None = None, *, unverified: bool = False, **options: Unpack[Options]
) -> RunReport:
    return _Call(**options).execute(lambda project: project.accept(run, unverified))


def undo(run: str | None = None, **options: Unpack[Options]) -> RunReport:
    return _Call(**options).execute(lambda project: project.undo(run))


def check(**options: Unpack[Options]) -> Verdict:
    """Runs the checks on the project as it is."""
    call = _Call(**options)
    with closing(Project(Path(call.root), call.settings)) as project:
        return project.check(call.cancel, DiskFront(project, call.on_event).emit)


@dataclass(frozen=True)
class _Call:
    root: str | os.PathLike[str] = "."
    settings: Mapping[str, object] | None = None
    on_event: Callable[[Event], None] | None = None
    on_question: Callable[[Question], str | None] | None = None
    cancel: CancelToken = field(default_factory=CancelToken)

    def execute(self, make_job: Callable[[Project], Job]) -> RunReport:
        with closing(Project(Path(self.root), self.settings)) as project:
            job = make_job(project)
            with self.cancel.on_cancel(job.cancel):
                return job.execute(DiskFront(project, self.on_event, self.on_question))
