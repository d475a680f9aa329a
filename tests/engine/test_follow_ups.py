import threading

import pytest

from tests.support.scenario import edit, plan

NOTES = {"notes.txt": "one\n"}
ANSWER = "Two reasons:\n1. It is short.\n2. It is plain.\n\nnotes.txt\n```\nan illustration\n```"


@pytest.fixture
def verbatim(scenario, monkeypatch):
    """A scenario whose replies are sent as they are written, under either protocol."""
    monkeypatch.setattr("tests.support.scenario.Scenario.native_calls", False)
    return scenario


@pytest.mark.parametrize("size", ["large", "small"])
def test_a_question_is_answered_in_one_call_and_changes_nothing(verbatim, size):
    case = verbatim([ANSWER], NOTES)
    report = case.call("ask", "Why must the tests pass?", settings={"model_size": size})
    assert (report.status, report.calls, report.message) == ("done", 1, ANSWER)
    assert case.untouched and report.verdict is None
    offered = {each["function"]["name"] for each in case.endpoint.requests[0].get("tools", ())}
    assert not offered & {"edit", "write", "patch", "rename", "move", "delete", "plan"}


def test_a_question_may_look_but_not_act(verbatim):
    case = verbatim([plan('delete("notes.txt")'), plan('search("on.")'), "In notes.txt."], NOTES)
    assert case.call("ask", "Where?").message == "In notes.txt."
    assert "notes.txt:1" in case.prompts[2] and case.untouched


def test_follow_ups_see_the_earlier_requests_and_answers(verbatim):
    replies = ["It holds the word one.", "Because of habit.", edit("notes.txt", "two", "Now two.")]
    case = verbatim([*replies, "I wrote two."], NOTES)
    first = case.call("ask", "What is in it?")
    second = case.call("revise", "Why?")
    third = case.call("revise", "Change that")
    status, fourth = case.json("ask", "--continue", "What did you do?")
    assert (second.status, second.message) == ("done", "Because of habit.")
    assert third.changed == ("notes.txt",) and status == 0
    assert all(text in case.prompts[2] for text in ("What is in it?", "word one", "Why?", "habit"))
    assert "Now two." in case.prompts[3]
    assert {first.conversation, third.conversation, fourth["conversation"]} == {first.run}


def test_a_question_does_not_hide_the_change_that_waits(verbatim):
    case = verbatim([edit("notes.txt", "two"), "Yes."], NOTES)
    case.run(dry_run=True)
    case.call("ask", "Is it safe?")
    assert case.call("accept").changed == ("notes.txt",)


def test_a_message_during_a_run_is_added_at_the_next_turn(scenario):
    sent = []

    def first(_):
        sender = threading.Thread(target=lambda: sent.append(case.call("revise", "Add b.txt too")))
        sender.start()
        sender.join()
        return edit("a.txt", "A")

    case = scenario([first, edit("b.txt", "B")], NOTES)
    report = case.run("Add a.txt")
    assert (sent[0].run, sent[0].status) == (report.run, "running")
    assert "Add b.txt too" in case.prompts[1]
    assert report.changed == ("a.txt", "b.txt")
