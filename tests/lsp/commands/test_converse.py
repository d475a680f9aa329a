"""The chat commands, as a plugin uses them."""

import base64
import threading

import pytest

from tests.lsp.client import Refused, span
from tests.support.endpoint import Stream, tool

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(20)).decode()
FILES = {"notes.txt": "one\ntwo\n", "my plans.txt": "Go north.\n", "far.txt": "Far away.\n"}
PLUGIN = {"plugin": True, "settings": {"protocol": "tools"}}


def followed(client, snapshot=None):
    """Returns the items that a plugin has, from a snapshot and the notifications after it."""
    items = {item["id"]: dict(item) for item in snapshot["items"]} if snapshot else {}
    for change in client.heard("stepstack/chatChanged"):
        for update in change["updates"]:
            if snapshot and change["sequence"] <= snapshot["sequence"]:
                continue
            if "item" in update:
                items[update["item"]["id"]] = dict(update["item"])
            elif "append" in update:
                items[update["id"]]["text"] += update["append"]
            else:
                del items[update["id"]]
    return list(items.values())


def wait_for_item(client, number=1, **fields):
    def found():
        fitting = [item for item in followed(client) if fields.items() <= item.items()]
        return fitting[number - 1 :]

    return client.wait(found)[0]


def test_a_reply_streams_and_a_snapshot_in_its_middle_fits_the_later_updates(start):
    go_on = threading.Event()

    def pieces():
        yield from ("It has ", "two ")
        assert go_on.wait(120)
        yield "lines."

    client = start([Stream(live=pieces()), "The first is one."], FILES, options=PLUGIN)
    assert client.command("conversation") is None
    asked = client.command("ask", "How long?")
    wait_for_item(client, text="It has two ")
    snapshot = client.command("conversation")
    [status] = snapshot["runs"]
    assert (snapshot["conversation"], status["status"]) == (asked["run"], "running")
    assert status["elapsed"] > 0
    go_on.set()
    wait_for_item(client, kind="outcome")
    assert client.command("chat", "And the first?")["conversation"] == asked["conversation"]
    wait_for_item(client, 2, kind="outcome")
    items = client.command("conversation", asked["conversation"])["items"]
    assert followed(client, snapshot) == followed(client) == items
    assert [item["text"] for item in items if item["kind"] == "text"] == [
        "It has two lines.",
        "The first is one.",
    ]
    [listed] = client.command("conversations")
    assert (listed["title"], listed["status"]["request"]) == ("How long?", "And the first?")


def test_a_message_brings_its_files_selection_problems_and_images(start):
    client = start(["Seen."], FILES, options=PLUGIN)
    client.command(
        "chat",
        request='Compare @"my plans.txt" with @notes.txt, but not @property or me@far.txt.',
        uri=client.open("notes.txt"),
        range=span(1, 0, 1, 3),
        files=[client.uri("far.txt")],
        diagnostics=[{"range": span(0), "message": "Spelled wrongly"}],
        images=[{"name": "../shot.png", "media_type": "image/png", "data": PNG}],
    )
    wait_for_item(client, kind="outcome", status="done")
    labels = ["notes.txt:2", "far.txt", "my plans.txt", "1 problem", "shot.png"]
    assert followed(client)[0]["attachments"] == labels
    prompt = client.endpoint.prompts[0]
    assert all(text in prompt for text in ("Go north.", "Far away.", "wrongly", "[image]"))
    for wrong, why in [
        ({"images": [{"data": "AAAA"}]}, "not a PNG"),
        ({"images": ["a.png"]}, "must be an object"),
        ({"files": ["../outside.txt"]}, "outside"),
        ({"conversation": "nope"}, "No open folder has a conversation nope"),
    ]:
        with pytest.raises(Refused, match=why):
            client.command("chat", request="Look", **wrong)


def test_questions_are_answered_in_the_chat_also_that_for_trust(start):
    replies = [tool("ask", question="Which name?"), "Noted."]
    files = FILES | {"stepstack.toml": 'check_commands = ["python -V"]\n'}
    client = start(replies, files, options=PLUGIN | {"trusted": False})
    run = client.command("chat", "Name it")["run"]
    trust = wait_for_item(client, kind="question", question_kind="trust")
    client.wait_for("stepstack/ask")
    client.command("answer", run=run, value=trust["choices"][0])
    client.wait_for("stepstack/ask", lambda asked: asked["text"] == "Which name?")
    assert client.command("chat", "Ada")["run"] == run
    wait_for_item(client, kind="outcome", status="done")
    answers = [item["answer"] for item in followed(client) if item["kind"] == "question"]
    assert answers == [trust["choices"][0], "Ada"]
    assert client.endpoint.results() == ["Ada"]
