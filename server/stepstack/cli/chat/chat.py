"""One chat: its conversation, its jobs, and the lines that the user types meanwhile."""

import re
import threading
from collections import deque
from collections.abc import Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import partial
from queue import SimpleQueue

from rich.console import RenderableType
from rich.text import Text

from stepstack.app.conversations import runs_in
from stepstack.app.disk_front import DiskFront
from stepstack.app.job import Job
from stepstack.app.project import Project
from stepstack.cli.chat.feed import Feed
from stepstack.cli.chat.input_line import ChatCompleter, ChatHistory
from stepstack.cli.chat.screen import Choices, Progress, Screen
from stepstack.cli.output import diff_lines
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import StepstackError
from stepstack.core.phrases import counted
from stepstack.core.runs import Question, Request, RunReport
from stepstack.core.transcript import TranscriptChange
from stepstack.journal.records import RunRecord

COMMAND = re.compile(r"(/[a-z]+)(?:\s+(.*))?", re.DOTALL)
ITEMS_REPLAYED = 200
DIFF_LINES_SHOWN = 400


class Quit(Exception):
    """The user has left the chat."""


@dataclass
class _Asked:
    question: Question
    answer: str | None = None
    answered: threading.Event = field(default_factory=threading.Event)

    @property
    def choices(self) -> dict[str, str]:
        """The choices by their keys. The first gives consent, and the last refuses."""
        choices = self.question.choices
        keys = {2: "yn", 3: "yan"}.get(len(choices)) or map(str, range(1, len(choices) + 1))
        return dict(zip(keys, choices, strict=True))


_Input = str | None | Quit | _Asked | Future[RunReport]
"""A line, Ctrl-C, the end of the chat, a job's question, or a job's end."""


class Chat:
    """Its methods run on one thread, which waits for the screen's thread and the job's."""

    def __init__(self, project: Project, options: Request, commands: Mapping[str, str]) -> None:
        self.project = project
        self.options = options
        """What each message's request is made from."""
        self.conversation: str | None = None
        self.feed = Feed()
        self._inputs = SimpleQueue[_Input]()
        self._put_off = deque[str]()
        self._completer = ChatCompleter(commands, lambda: project.workspace.snapshot().paths)
        history = ChatHistory(project.state_folder, project.services.redactor.scrub)
        self.screen = Screen(
            self.feed, history, self._completer, self._inputs.put, partial(self._inputs.put, None)
        )
        project.transcripts.subscribe(self._show)

    def quit(self) -> None:
        """Make the chat's thread stop its job and raise Quit. Any thread may call this."""
        self._inputs.put(Quit())

    def print(self, *renderables: RenderableType) -> None:
        self.feed.print(*renderables)
        self.screen.redraw()

    def open(self, conversation: str | None) -> None:
        """Switch to an earlier conversation and show it, or begin a new one."""
        items = self.project.transcript(conversation) if conversation else ()
        self.conversation = conversation
        if len(items) > ITEMS_REPLAYED:
            left_out = counted(len(items) - ITEMS_REPLAYED, "earlier item")
            self.print(Text(f"Not shown: {left_out}.", "dim"))
        self.feed.replay(items[-ITEMS_REPLAYED:])
        self.end_job(self.latest_work())

    def runs(self) -> Iterator[RunReport]:
        """Yield the reports of the conversation's runs, newest first."""
        return (self.project.known_report(record.id) for record in self._records())

    def latest_work(self) -> RunReport | None:
        """Return the latest run that was not only a question."""
        work = next((each for each in self._records() if each.request.mode != "ask"), None)
        return self.project.known_report(work.id) if work else None

    def put_off(self, line: str) -> None:
        """Have the next `read` return this line."""
        self._put_off.append(line)

    def read(self, hint: str, choices: Choices | None = None) -> str | None:
        """Wait for a line. Return None after Ctrl-C. Raises Quit."""
        if self._put_off:
            return self._put_off.popleft()
        self._completer.forget_files()
        self._set_prompt(hint, choices)
        line = self._inputs.get()
        self._set_prompt("")
        if isinstance(line, Quit):
            raise line
        return line if isinstance(line, str) else None

    def choose(self, choices: Choices) -> str | None:
        """Return the key that the user types. Any other line is put off, and gives None."""
        line = self.read("Type a key and Enter · Ctrl-C goes back", choices)
        if line is None or (key := key_in(line, choices.labels)) is None:
            self._put_off.extend(filter(None, [line]))
            return None
        return key

    def say(self, request: Request) -> Job | None:
        """Send a message, and return the job that it starts. A run under way is just given it."""
        try:
            said = self.project.say(self.conversation, request)
        except StepstackError as error:
            self.print(Text(str(error), "red"))
            self.screen.give_back(request.text)
            return None
        if isinstance(said, Job):
            self.conversation = said.conversation
            return said
        self.print(Text(said.reason, "dim"))
        return None

    def execute(self, job: Job, *, shows_diff: bool = True) -> RunReport:
        """Do the job, and any that a message starts just as it ends. Return the last report."""
        jobs = deque([job])
        while True:
            report = self._attend(jobs.popleft(), jobs)
            self.end_job(report if shows_diff and not jobs else None)
            if not jobs:
                return report

    def end_job(self, report: RunReport | None) -> None:
        """Show how a job ended, after the diff of the work that it leaves for review."""
        if report and awaits_review(report):
            lines = diff_lines(report.proposed)
            more = counted(len(lines) - DIFF_LINES_SHOWN, "more line")
            rest = [Text(f"/diff shows {more}.", "yellow")] * (len(lines) > DIFF_LINES_SHOWN)
            self.feed.print(*lines[:DIFF_LINES_SHOWN], *rest)
        self.feed.end_job()
        if report and report.status == "done" and report.changed and not report.undone:
            for command in report.setup_commands:
                self.print(Text(f"To bring your environment up to date, run: {command}", "yellow"))
        self.screen.redraw()

    def _records(self) -> list[RunRecord]:
        journal = self.project.services.journal
        return runs_in(journal, self.conversation)[::-1] if self.conversation else []

    def _attend(self, job: Job, later_jobs: deque[Job]) -> RunReport:
        """Execute the job on another thread, and pass the user's lines to it until it ends."""
        before, cancel = self.project.known_report(job.run), CancelToken()
        progress = self.screen.progress = Progress(calls=before.calls, cost=before.cost)
        progress.began -= before.seconds
        front = DiskFront(self.project, progress.note, partial(self._ask, cancel))
        with ThreadPoolExecutor(1) as worker:
            work = worker.submit(job.execute_until, cancel, front)
            work.add_done_callback(self._inputs.put)
            try:
                self._pass_lines(cancel, later_jobs)
            finally:
                cancel.cancel()
                self.screen.progress = None
                self._set_prompt("")
        return work.result()

    def _pass_lines(self, cancel: CancelToken, later_jobs: deque[Job]) -> None:
        asked: _Asked | None = None
        while True:
            self._set_job_prompt(asked, stopping=cancel.cancelled)
            match received := self._inputs.get():
                case Future():
                    return
                case Quit() | "/quit":
                    raise Quit
                case _Asked():
                    asked = None if cancel.cancelled else received
                case None:
                    asked = None
                    cancel.cancel()
                case str() if cancel.cancelled:
                    self.put_off(received)
                case str() if COMMAND.fullmatch(received):
                    self.print(Text("A command must wait until this turn has ended.", "yellow"))
                    self.screen.give_back(received)
                case str() if asked and _answers(asked, received):
                    asked = None
                case str():
                    later_jobs.extend(
                        filter(None, [self.say(replace(self.options, text=received))])
                    )

    def _ask(self, cancel: CancelToken, question: Question) -> str | None:
        self._inputs.put(asked := _Asked(question))
        cancel.wait(asked.answered)
        return asked.answer

    def _show(self, change: TranscriptChange) -> None:
        self.feed.apply(change.updates)
        self.screen.redraw()

    def _set_job_prompt(self, asked: _Asked | None, *, stopping: bool) -> None:
        if asked:
            how = "Type a key and Enter" if asked.choices else "Type your answer"
            title = "" if asked.choices else "The model waits for your answer."
            self._set_prompt(f"{how} · Ctrl-C stops the turn", Choices(title, asked.choices))
        else:
            self._set_prompt(
                "Stopping" if stopping else "Type to add a message · Ctrl-C stops the turn"
            )

    def _set_prompt(self, hint: str, choices: Choices | None = None) -> None:
        screen = self.screen
        screen.prompt = "ask>" if self.options.mode == "ask" else ">"
        screen.hint, screen.choices = hint, choices
        screen.redraw()


def awaits_review(report: RunReport) -> bool:
    """Return whether finished work waits, which is also so after a dry run."""
    return bool(report.proposed) and (report.waiting_for == "review" or report.status == "done")


def key_in(line: str, labels: Mapping[str, str]) -> str | None:
    """Return the key that a line chooses: by itself, by its label, or as `yes` or `no`."""
    words = {"yes": "y", "no": "n"} | {label.lower(): key for key, label in labels.items()}
    key = words.get(line.lower(), line.lower())
    return key if key in labels else None


def _answers(asked: _Asked, line: str) -> bool:
    """Give the question its answer, if the line is one. Other text never gives consent."""
    key = key_in(line, asked.choices)
    if asked.choices and key is None:
        return False
    asked.answer = asked.choices[key] if key else line
    asked.answered.set()
    return True
