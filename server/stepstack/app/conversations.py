"""Lists a project's conversations, and decides what a new message in one of them does."""

from typing import TYPE_CHECKING, Any

from stepstack.app.job import Job
from stepstack.app.mentions import with_mentions
from stepstack.core.errors import UsageError
from stepstack.core.phrases import headline
from stepstack.core.runs import Request, RunReport
from stepstack.core.text import printable
from stepstack.core.transcript import ConversationSummary
from stepstack.journal.journal import Journal
from stepstack.journal.records import RunRecord
from stepstack.journal.reports import report_of

if TYPE_CHECKING:
    from stepstack.app.project import Project

ENDING_SECONDS = 10
_PASSED_ON = ("files", "focus", "findings", "images", "mode")
_PASSED_ON_IF_SET = ("goals", "allow", "allow_unconfined", "allow_test_changes", "max_calls")


def say(project: "Project", conversation: str | None, request: Request) -> Job | RunReport:
    """Return the job that the message starts, or the report of the run that is given it."""
    request = with_mentions(request, project.workspace)
    if conversation is None:
        return project.start(request)
    project.configure()
    project.recover()
    journal = project.services.journal
    runs = runs_in(journal, conversation)
    for record in reversed(runs):
        if record.status == "running" and (sent := project.send(record.id, request)):
            return sent
    runs = runs_in(journal, conversation)
    # A job holds its run for a moment after it has ended, and a quick message may come sooner.
    if claim := journal.claim(runs[-1].id, ENDING_SECONDS):
        claim.release()
    if (question := runs[-1].question) and not question.choices and runs[-1].resumable:
        return project.resume(runs[-1].id, answer=request.text)
    # Questions that were asked meanwhile do not hide the work that waits.
    work = next((each for each in reversed(runs) if each.request.mode != "ask"), None)
    unfinished = work and (work.resumable or journal.changes(work.id).batches("work"))
    if not (work and unfinished) or request.mode == "ask":
        return project.follow_up(runs[-1].id, request)
    changes: dict[str, Any] = {name: getattr(request, name) for name in _PASSED_ON}
    changes |= {name: value for name in _PASSED_ON_IF_SET if (value := getattr(request, name))}
    return project.revise(work.id, request.text, request.review, **changes)


def runs_in(journal: Journal, conversation: str) -> list[RunRecord]:
    """Return a conversation's runs, ending with the one that the user spoke to last."""
    conversation = printable(conversation)
    if runs := [*filter(None, map(journal.run, journal.transcripts.runs(conversation)))]:
        return runs
    raise UsageError(f"There is no conversation {conversation}. Start a new one.")


def summaries(journal: Journal, limit: int) -> list[ConversationSummary]:
    """Return the conversations in which something happened last, newest first."""
    found = []
    for conversation, words, updated in journal.transcripts.conversations(limit):
        if latest := journal.run(journal.transcripts.runs(conversation)[-1]):
            title, report = headline(words or latest.request.text), report_of(journal, latest)
            found.append(ConversationSummary(conversation, title, updated, report))
    return found
