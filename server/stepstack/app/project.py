"""One project, as the terminal, an editor or a program uses it."""

import secrets
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from filelock import BaseFileLock

from stepstack.app import conversations, documents, trust
from stepstack.app.follow_ups import asked_since, continue_conversation, takes_hint
from stepstack.app.job import CommitJob, Job, Task, UndoJob
from stepstack.app.recovery import recover_project
from stepstack.app.requests import check_plan, checked_request
from stepstack.app.review import acceptance, reject_work
from stepstack.app.services import ProjectServices
from stepstack.app.settings import load_settings
from stepstack.app.transcript.transcripts import Transcripts
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import StepstackError, UsageError
from stepstack.core.events import Activity, Event, Front
from stepstack.core.evidence import Evidence, Required
from stepstack.core.findings import Verdict
from stepstack.core.mcp import McpServer
from stepstack.core.phrases import counted
from stepstack.core.runs import Mode, Question, Request, RunReport
from stepstack.core.selection import Selection
from stepstack.core.settings import Settings
from stepstack.core.text import printable
from stepstack.core.transcript import ConversationSummary, Item
from stepstack.engine.delivery import undo
from stepstack.engine.run import Run, RunOptions
from stepstack.journal.export import training_examples
from stepstack.journal.records import RunRecord
from stepstack.journal.reports import report_of
from stepstack.tools.mcp.pool import Pool
from stepstack.workspace.workspace import Workspace

if TYPE_CHECKING:
    from stepstack.checks.checker import Checker
    from stepstack.context.index.project_index import Index
    from stepstack.model.model_protocol import Model
    from stepstack.sandbox.sandbox import Sandbox

RUNS_SEARCHED = 100
ATTACHMENTS = ("files", "focus", "findings", "images")


class Project:
    def __init__(
        self,
        root: Path,
        overrides: Mapping[str, object] | None = None,
        *,
        watch: bool = False,
        only: Sequence[str] | None = None,
        mcp_servers: Sequence[McpServer] = (),
        in_editor: bool = False,
    ) -> None:
        if not root.is_dir():
            raise UsageError(f"{root} is not a folder. Name the folder of a project.")
        self.root = root.resolve()
        self._overrides = dict(overrides or {})
        self._mcp_pool = Pool(self.root, mcp_servers)
        self._in_editor = in_editor
        self._loaded = load_settings(self.root, self._overrides, in_editor=in_editor)
        self.workspace = Workspace(self.root, watch=watch, only=only)
        self.services = ProjectServices(self.workspace, self._loaded, self._mcp_pool, None)
        self.state_folder = self.services.state_folder

    @property
    def settings(self) -> Settings:
        return self.services.settings

    @property
    def model(self) -> "Model":
        return self.services.model

    @property
    def index(self) -> "Index":
        return self.services.index

    @property
    def sandbox(self) -> "Sandbox":
        return self.services.sandbox

    @property
    def checker(self) -> "Checker":
        return self.services.checker

    @property
    def transcripts(self) -> Transcripts:
        return self.services.transcripts

    def configure(self, overrides: Mapping[str, object] | None = None) -> None:
        """Read the settings again. A job under way keeps those that it began with."""
        wanted = self._overrides if overrides is None else dict(overrides)
        loaded = load_settings(self.root, wanted, in_editor=self._in_editor)
        self._overrides = wanted
        if loaded != self._loaded:
            self.services, self._loaded = (
                ProjectServices(self.workspace, loaded, self._mcp_pool, self.services),
                loaded,
            )

    def warm(self) -> None:
        with suppress(StepstackError):
            self.index.refresh(self.workspace.snapshot(), CancelToken())
            import stepstack.app.implementations
            import stepstack.engine.execute  # noqa: F401

            self.model.warm()

    def close(self) -> None:
        self._mcp_pool.close()
        self.services.close()
        self.workspace.close()

    def recover(self) -> str | None:
        """Clean up after killed processes, and say what that did to the files, if anything."""
        return recover_project(self.services)

    def start(self, request: Request) -> Job:
        self.configure()
        request = checked_request(request, self.workspace)
        if request.commit:
            from stepstack.app.commit.commit_run import require_committable

            require_committable(self.root, request)
        pasted = request.reply is not None
        if not (pasted or request.plan):
            self.model.warm()
        return self._new_run(request, RunOptions(repair=not pasted))

    def resume(
        self,
        run: str | None,
        *,
        one_step: bool = False,
        plan: str | None = None,
        answer: str | None = None,
        **request_changes: Any,
    ) -> Job:
        record = self._record(run or self._latest_work())
        if not record.resumable and record.status != "running":
            raise UsageError(f"Run {record.id} has ended, so there is nothing to resume.")
        if plan is not None and plan.split() == self.plan_document(record.id).split():
            plan = None
        if plan is not None:
            check_plan(plan)
        options = RunOptions(steps=1 if one_step else None, plan=plan, answer=answer)
        said = None if answer is None else Request(answer)
        changes = {"max_calls": None, "checks": True, **request_changes}
        return self._go_on(record.id, options, said, **changes)

    def revise(
        self, run: str | None, text: str, review: bool = False, **request_changes: Any
    ) -> Job:
        """Add a request to work that is not delivered, or start a new run with its own undo."""
        record = self._record(run)
        _require_continuable(record)
        request = checked_request(Request(text, review=review, **request_changes), self.workspace)
        self.model.warm()
        # After a question, the follow-up may be another question or a request for a change.
        only_talked = record.request.mode != "run" and not self._report(record).changed
        mode: Mode = request_changes.pop("mode", "chat" if only_talked else "run")
        journal = self.services.journal
        if not (record.resumable or journal.changes(record.id).batches("work")):
            return self._new_run(replace(request, mode=mode), RunOptions(), record)
        changes = {"max_calls": None, "dry_run": False, "checks": True, **request_changes}
        changes["review"] = review or record.request.review
        attached = {name: getattr(request, name) for name in ATTACHMENTS}
        if takes_hint(journal, record):
            options = {name: value for name, value in changes.items() if name not in attached}
            job = self._go_on(record.id, RunOptions(), request, **options)
            journal.send(record.id, request)
            return job
        files = tuple(dict.fromkeys([*request.files, *record.request.files]))
        changes |= attached | {"files": files, "mode": mode}
        revision = RunOptions(asked_since=asked_since(journal, record))
        return self._go_on(record.id, revision, request, follow_up=request.text, **changes)

    def follow_up(self, run: str | None, request: Request) -> Job:
        """Start a new run in the conversation of an earlier one, whose own work stays as it is."""
        earlier = self._record(run)
        request = checked_request(request, self.workspace)
        self.model.warm()
        return self._new_run(request, RunOptions(), earlier)

    def send(self, run: str | None, message: str | Request) -> RunReport | None:
        """Leave a message for a run that is under way. Return None if it is not under way."""
        self.recover()
        record = self._record(run)
        if record.status != "running":
            return None
        given = Request(message) if isinstance(message, str) else message
        request = checked_request(given, self.workspace)
        if not self.services.journal.send_if_running(record.id, request):
            return None
        self.services.transcript_of(record).add_message(request)
        return replace(self._report(record), reason="The run gets your message at its next turn.")

    def say(self, conversation: str | None, request: Request) -> Job | RunReport:
        """Add a message to a conversation, or start one. A run that is under way is sent it."""
        return conversations.say(self, conversation, request)

    def conversations(self, limit: int) -> list[ConversationSummary]:
        self.recover()
        return conversations.summaries(self.services.journal, limit)

    def transcript(self, conversation: str) -> tuple[Item, ...]:
        """Return a conversation's items, with the text that is still arriving."""
        self.recover()
        conversations.runs_in(self.services.journal, conversation)
        return self.transcripts.items(self.services.journal, conversation)

    def accept(
        self, run: str | None, unverified: bool = False, only: Selection | None = None
    ) -> Job:
        """Deliver waiting work. A part of it is first checked on its own."""
        self.recover()
        record = self._record(run or self._latest_work())
        wanted = acceptance(self.services.journal, self.root, record, unverified, only)
        return self._go_on(record.id, RunOptions(accept=wanted, repair=False))

    def reject(self, run: str | None, only: Selection | None = None) -> RunReport:
        self.recover()
        record, claim = self._claimed(self._record(run or self._latest_work()).id)
        try:
            reject_work(self.services.journal, self.root, record, only)
        finally:
            claim.release()
        self.services.transcript_of(record).add_outcome(report := self._report(record))
        return report

    def undo(self, run: str | None) -> Job:
        """Undo a run, by default the latest one whose delivery still stands."""
        return UndoJob(self.services, *self._claim_delivered(run, "undo"), self._undo)

    def commit(self, run: str | None, message: str | None = None) -> Job:
        """Commit a run, by default the latest one whose delivery still stands."""
        if message is not None and not message.strip():
            raise UsageError("The commit message is empty. Write one, or leave the option out.")
        claimed = self._claim_delivered(run, "commit")
        return CommitJob(self.services, *claimed, self._commit_task(message))

    def report(self, run: str | None) -> RunReport | None:
        record = self._find(run)
        return self._report(record) if record else None

    def reports(self, limit: int) -> list[RunReport]:
        return [self._report(record) for record in self.services.journal.runs(limit, scripts=True)]

    def known_report(self, run: str | None) -> RunReport:
        return self._report(self._record(run))

    def plan_document(self, run: str | None) -> str:
        return documents.plan_document(self.services.journal, self.known_report(run))

    def show_document(self, run: str | None) -> str:
        return documents.show_document(self.known_report(run))

    def training_examples(self, run: str | None) -> Iterator[dict[str, Any]]:
        services = self.services
        services.redactor.learn(self.workspace.snapshot())
        return training_examples(services.journal, self._record(run), services.redactor.scrub)

    def check(self, cancel: CancelToken, emit: Callable[[Event], None]) -> Verdict:
        self.configure()
        return self.checker.check_without_baseline(self.workspace.snapshot(), cancel, emit=emit)

    def check_since(
        self, ref: str, require: Required | None, cancel: CancelToken, emit: Callable[[Event], None]
    ) -> Verdict:
        """Check the user's own work since a commit as a change, with its evidence."""
        from stepstack.app.since import change_since

        self.configure()
        tree = change_since(self.workspace.snapshot(), ref, cancel)
        verdict = self.checker.check_change(tree, cancel, full=True, require=require, emit=emit)
        return verdict if tree.overlay else replace(verdict, evidence=Evidence("no-code"))

    def trust_question(self) -> Question | None:
        return trust.question_for(self.root, self.state_folder, self.commands())

    def trust(self) -> None:
        trust.remember(self.root, self.state_folder, self.commands())

    def commands(self) -> list[str]:
        self.configure()
        return self.checker.commands(self.workspace.snapshot())

    def _latest_work(self) -> str | None:
        """Return the run before the latest answered questions, if the latest run is one."""
        latest = self._find(None)
        if latest is None or not _is_answered_question(latest):
            return None
        runs = self.services.journal.runs(RUNS_SEARCHED)
        return next((each.id for each in runs if not _is_answered_question(each)), None)

    def _find(self, run: str | None) -> RunRecord | None:
        journal = self.services.journal
        return journal.run(run) if run else next(iter(journal.runs(1)), None)

    def _record(self, run: str | None) -> RunRecord:
        run = run and printable(run)
        record = self._find(run)
        if record is None:
            missing = f"There is no run {run}" if run else "There has been no run"
            raise UsageError(f"{missing} in {self.root}. `stepstack log` lists the runs.")
        return record

    def _report(self, record: RunRecord) -> RunReport:
        return report_of(self.services.journal, record)

    def _claimed(self, run: str) -> tuple[RunRecord, BaseFileLock]:
        claim = self.services.journal.claim(run)
        if claim is None:
            raise StepstackError(f"Run {run} is under way. Wait for it, or cancel it.")
        return self._record(run), claim

    def _claim_delivered(self, run: str | None, action: str) -> tuple[RunRecord, BaseFileLock]:
        self.recover()
        journal = self.services.journal
        for record in [self._record(run)] if run else journal.runs(RUNS_SEARCHED, scripts=True):
            log = journal.changes(record.id)
            if log.batches("delivering") or (not record.undone and log.batches("delivered")):
                return self._claimed(record.id)
        raise StepstackError(f"There is nothing to {action}: no delivered change still stands.")

    def _new_run(
        self, request: Request, options: RunOptions, earlier: RunRecord | None = None
    ) -> Job:
        self.recover()
        journal = self.services.journal
        record = RunRecord(secrets.token_hex(4), request, time.time())
        if earlier:
            continue_conversation(record, earlier, self._report(earlier).changed)
        claim = journal.claim(record.id)
        assert claim is not None
        journal.prune()
        return self._job(record, claim, options, request)

    def _go_on(
        self,
        run: str,
        options: RunOptions,
        said: Request | None = None,
        follow_up: str | None = None,
        **request_changes: Any,
    ) -> Job:
        self.configure()
        self.recover()
        _require_continuable(self._record(run))
        record, claim = self._claimed(run)
        allowed = {*record.request.allow, *request_changes.pop("allow", ())}
        record.request = replace(record.request, allow=tuple(sorted(allowed)), **request_changes)
        if follow_up:
            record.follow_up = "\n".join(filter(None, [record.follow_up, follow_up]))
        record.set_status("running")
        return self._job(record, claim, options, said)

    def _job(
        self, record: RunRecord, claim: BaseFileLock, options: RunOptions, said: Request | None
    ) -> Job:
        services = self.services
        services.journal.save_run(record)
        if said:
            services.transcript_of(record).add_message(said)

        def task(record: RunRecord, front: Front, cancel: CancelToken) -> str:
            from stepstack.engine.execute import execute_run

            return execute_run(Run(services, record, options, front, cancel))

        commit = self._commit_task() if record.request.commit else None
        return Job(services, record, claim, task, commit)

    def _commit_task(self, message: str | None = None) -> Task:
        from stepstack.app.commit.commit_run import commit_run

        def task(record: RunRecord, front: Front, cancel: CancelToken) -> str:
            front.emit(Activity("Committing"))
            return commit_run(self.services, record, cancel, message)

        return task

    def _undo(self, record: RunRecord, front: Front, _: CancelToken) -> str:
        changes = undo(self.services, record, front)
        log, said = self.services.journal.changes(record.id), counted(len(changes), "file")
        dropped = " The work that still waited is dropped." if log.batches("work") else ""
        log.drop("work")  # It was built on what is now gone.
        record.set_status("done")
        return f"Undone: {said} restored.{dropped}"


def _is_answered_question(record: RunRecord) -> bool:
    return record.request.mode == "ask" and record.status == "done"


def _require_continuable(record: RunRecord) -> None:
    if record.kind == "script":
        raise UsageError(f"Run {record.id} wrote a script. To change it, ask for a new script.")
