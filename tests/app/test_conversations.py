"""Conversations: what a message does, and the transcript that every job records."""

import json
import sys
import threading
from contextlib import ExitStack, closing

import pytest

from stepstack.app.disk_front import DiskFront
from stepstack.app.job import Job
from stepstack.app.project import Project
from stepstack.core.errors import UsageError
from stepstack.core.findings import Finding, Span
from stepstack.core.runs import Request
from stepstack.core.transcript import Append, Put, apply_updates
from tests.support.endpoint import Status, Stream, tool, tools
from tests.support.scenario import BREAK, CALC, FIX, edit, plan

PNG = b"\x89PNG\r\n\x1a\n" + bytes(20)
NOTES = {"notes.txt": "one\ntwo\n"}
WRITE = tool("write", path="new.txt", content="new\n")


class Chat:
    """A conversation whose updates are followed as a client would follow them."""

    def __init__(self, scene, stack, settings):
        self.scene, self.endpoint, self.prompts = scene, scene.endpoint, scene.prompts
        given = {"base_url": scene.endpoint.url, "model": "scripted", "python": sys.executable}
        self.project = stack.enter_context(closing(Project(scene.root, given | settings)))
        self.id, self.changes, self.on_question = None, [], None
        self.project.transcripts.subscribe(self.changes.append)

    def say(self, text, mode="chat", **fields):
        job = self.project.say(self.id, Request(text, mode=mode, **fields))
        self.id = job.conversation
        return self.execute(job) if isinstance(job, Job) else job

    def execute(self, job):
        return job.execute(DiskFront(self.project, self.scene.events.append, self.on_question))

    @property
    def updates(self):
        return [update for change in self.changes for update in change.updates]

    @property
    def items(self):
        followed = {}
        apply_updates(followed, self.updates)
        assert tuple(followed.values()) == self.project.transcript(self.id)
        return list(followed.values())

    def of(self, kind):
        return [item for item in self.items if item.kind == kind]

    @property
    def outline(self):
        shown = {"tool": "label", "outcome": "status", "checks": "outcome", "steps": "kind"}
        return [f"{i.kind}: {getattr(i, shown.get(i.kind, 'text'))}" for i in self.items]


@pytest.fixture
def chat(scenario):
    with ExitStack() as stack:
        yield lambda replies, files=NOTES, protocol="tools", **settings: Chat(
            scenario(replies, files), stack, {"protocol": protocol, **settings}
        )


def test_a_small_model_is_asked_to_answer_a_question_and_to_edit_for_a_request(chat):
    answer = f"It subtracts. This would add:\n\n{FIX}".strip()
    talk = chat([answer, FIX], {"calc.py": CALC}, "text", model_size="small")
    first = talk.say("What does add do?")
    assert (first.status, first.message, first.changed) == ("done", answer, ())
    assert "# Question\nWhat does add do?" in talk.prompts[0]
    assert talk.say("Can you make it add?").changed == ("calc.py",)
    assert "# Question" not in talk.prompts[1] and "It subtracts." in talk.prompts[1]


def test_a_question_and_its_follow_up(chat):
    look = tools(tool("read", path="notes.txt"), text="Let me look.", reasoning="Hm.")
    talk = chat([look, "It has **two** lines.", tool("answer", value="The first is `one`.")])
    first = talk.say("How long?", "ask", files=("notes.txt",), focus=Span("notes.txt", 1, 2))
    second = talk.say("And the first?")
    assert talk.outline == [
        "user: How long?",
        "text: Hm.",
        "text: Let me look.",
        "tool: read notes.txt",
        "text: It has **two** lines.",
        "outcome: done",
        "user: And the first?",
        "text: The first is `one`.",
        "outcome: done",
    ]
    [read] = talk.of("tool")
    assert (read.path, read.state, "two" in read.text) == ("notes.txt", "done", True)
    assert talk.items[0].attachments == ("notes.txt:1-2",)
    assert [item.reasoning for item in talk.of("text")[:2]] == [True, False]
    assert "It has **two** lines." in talk.prompts[-1]
    assert first.run == talk.id == second.conversation != second.run
    [summary] = talk.project.conversations(5)
    assert (summary.title, summary.latest.run) == ("How long?", second.run)
    sequences = [change.sequence for change in talk.changes]
    assert sequences == sorted(set(sequences))


def test_text_is_passed_on_as_it_arrives_and_not_stored_piece_by_piece(chat):
    seen = threading.Event()

    def pieces():
        yield "One, "
        yield "two, "
        assert seen.wait(60)
        yield "three."

    def watch(change):
        if change.updates == (Append(getattr(change.updates[0], "id", ""), "two, "),):
            stored = talk.project.services.journal.transcripts.items(change.conversation)
            texts.extend([stored[-1].text, talk.project.transcript(change.conversation)[-1].text])
            seen.set()

    talk, texts = chat([Stream(live=pieces())]), []
    talk.project.transcripts.subscribe(watch)
    talk.say("Count", "ask")
    assert texts == ["One, ", "One, two, "]
    assert talk.of("text")[0].text == "One, two, three."


def test_a_reply_that_starts_again_is_taken_back(chat):
    talk = chat([Stream("Half a", finish=None), "Whole."])
    talk.say("Say it", "ask")
    assert [item.text for item in talk.of("text")] == ["Whole."]
    assert "Retry 1" in talk.of("notice")[0].text


def test_a_text_replys_edits_and_plan_become_calls(chat):
    steps = plan('read("notes.txt")\ndo("Write a")\ndo("Write b")')
    first = Stream(live=list(edit("a.txt", "aaa", "I add the file.") + "That is all."))
    talk = chat([steps, first, "Nothing to see.", edit("b.txt", "bbb")], protocol="text")
    talk.say("Write both", "run")
    assert talk.outline == [
        "user: Write both",
        "tool: plan",
        "steps: steps",
        "tool: Read notes.txt",
        "text: I add the file.\nThat is all.",
        "tool: edit a.txt",
        "text: Nothing to see.",
        "notice: The model's reply could not be used. Asking again.",
        "tool: edit b.txt",
        "checks: untested",
        "outcome: done",
    ]
    assert "+aaa" in talk.of("tool")[2].text
    assert [step.state for step in talk.of("steps")[0].steps] == ["done"] * 3
    assert [(f.path, f.added) for f in talk.items[-1].files] == [("a.txt", 1), ("b.txt", 1)]
    # The code was never shown as the model's words, not even while it arrived.
    followed = {}
    for update in talk.updates:
        apply_updates(followed, [update])
        assert not any("aaa" in item.text for item in followed.values() if item.kind == "text")
    assert {type(event).__name__ for event in talk.scene.events}.isdisjoint(
        {"ForTranscript", "ToolCalled"}
    )


def test_code_in_an_answer_stays_in_its_text(chat):
    answer = "Like this:\n\nnotes.txt\n```\none\n```\n\nSee?"
    talk = chat([Stream(live=list(answer))], protocol="text")
    talk.say("Show me", "ask")
    assert talk.outline == ["user: Show me", f"text: {answer}", "outcome: done"]


def test_a_message_during_a_run_brings_its_attachments(chat, tmp_path):
    (picture := tmp_path / "shot.png").write_bytes(PNG)

    def interrupt(_):
        problem = Finding("notes.txt", 1, "E1", "Spelled wrongly")
        attached = {"focus": Span("notes.txt", 2, 2), "findings": (problem,)}
        assert talk.say("Also this", images=(str(picture),), **attached).status == "running"
        return WRITE

    talk = chat([interrupt, "Done."])
    talk.say("Write it")
    assert talk.of("user")[1].attachments == ("notes.txt:2", "1 problem", "shot.png")
    added = talk.endpoint.results()[-1]
    assert all(text in added for text in ("Also this", "line 2:\ntwo", "wrongly", "[image]"))


def test_waiting_work_is_revised_and_a_question_leaves_it_alone(chat):
    more = tool("write", path="more.txt", content="more\n")
    talk = chat([WRITE, "Written.", "You could add more.txt.", more, "Added."])
    work = talk.say("Write it", review=True)
    assert talk.say("What else?", "ask").run != work.run
    revised = talk.say("Do that", files=("notes.txt",))
    assert (revised.run, len(revised.proposed)) == (work.run, 2)
    assert "You could add more.txt." in talk.prompts[3]
    talk.execute(talk.project.accept(work.run))
    talk.execute(talk.project.undo(work.run))
    endings = [(item.status, len(item.files)) for item in talk.of("outcome")]
    assert endings == [("waiting", 1), ("done", 0), ("waiting", 2), ("done", 2), ("done", 0)]
    assert talk.items[-1].text.startswith("Undone")


def test_a_rejection_is_recorded(chat):
    talk = chat([WRITE, "Written."])
    talk.project.reject(talk.say("Write it", review=True).run)
    assert (talk.items[-1].status, talk.items[-1].text) == ("cancelled", "Rejected.")


def test_questions_are_recorded_and_a_message_answers_one_that_stopped_the_run(chat):
    ask = tool("ask", question="Which name?")
    talk = chat([ask, tool("ask", question="Sure?"), WRITE, "Done."])
    stopped = talk.say("Write it")
    talk.on_question = lambda question: "Yes"
    assert talk.say("new.txt").run == stopped.run
    assert [(q.text, q.answer) for q in talk.of("question")] == [
        ("Which name?", ""),
        ("Sure?", "Yes"),
    ]
    assert talk.endpoint.results(1) == ["new.txt"]


@pytest.mark.parametrize("protocol", ["text", "tools"])
def test_a_hint_keeps_the_request_and_the_failing_check(chat, protocol):
    files = {"calc.py": CALC.replace("a - b", "a + b")}
    broken = edit("calc.py", "def double(a):\n    return missing(a)")
    talk = chat(lambda prompt: BREAK if "Just multiply" in prompt else broken, files, protocol)
    failed = talk.say("Triple it", "run")
    assert failed.status == "failed"
    hinted = talk.say("Just multiply")
    assert (hinted.run, hinted.request, hinted.status) == (failed.run, "Triple it", "done")
    assert "Just multiply" in talk.prompts[-1]
    assert "Undefined name `missing`" in talk.prompts[-1]
    assert [item.outcome for item in talk.of("checks")][-2:] == ["failed", "untested"]


def test_long_output_is_cut_and_secrets_are_withheld(chat):
    secret = "hunter2-very-secret-value"
    long = tool("write", path="long.txt", content="line\n" * 5000)
    replies = [long, tool("read", path="long.txt"), f"It is {secret}."]
    talk = chat(replies, {".env": f"API_TOKEN={secret}\n"})
    talk.say("Write it")
    write, read = talk.of("tool")
    assert "characters left out" in json.loads(write.arguments)["content"]
    assert len(read.text) <= 8000
    assert secret not in repr(talk.items)


def test_a_killed_run_keeps_its_transcript(chat):
    talk = chat([tools(WRITE, text="First this."), Stream("And th", finish=None, stall=True)])
    process = talk.scene.start("run", "Write it", env={"STEPSTACK_PROTOCOL": "tools"})
    talk.endpoint.wait_for_request(2)
    process.kill()
    process.communicate()
    [summary] = talk.project.conversations(5)
    items = talk.project.transcript(summary.conversation)
    assert [item.kind for item in items[:3]] == ["user", "text", "tool"]
    assert (items[-1].status, summary.latest.resumable) == ("cancelled", True)
    assert Put(items[-1]) in talk.updates


def test_a_run_whose_outcome_was_not_recorded_gets_one_from_its_record(chat):
    talk = chat(["Hello."])
    report = talk.say("Hello")
    items = talk.items
    talk.project.services.journal.transcripts.remove(report.run, items[-1].id)
    assert list(talk.project.transcript(talk.id)) == items


def test_a_failed_call_is_an_outcome_and_an_unknown_conversation_an_error(chat):
    talk = chat([Status(400, {"error": {"message": "No."}}), FIX])
    talk.say("Hello")
    assert (talk.items[-1].status, talk.items[-1].stop_code) == ("failed", "endpoint")
    with pytest.raises(UsageError, match="no conversation nope"):
        talk.project.say("nope", Request("Hello", mode="chat"))
