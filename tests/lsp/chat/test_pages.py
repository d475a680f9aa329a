"""Conversations and stopped runs in an editor that has no plugin."""

import pytest

from tests.lsp.client import Refused, span
from tests.support.endpoint import Silence, error
from tests.support.scenario import edit

FILES = {"notes.txt": "one\n"}


def opening_documents(client):
    def show(params):
        if params["uri"] not in client.versions:
            client.open(params["uri"], language="markdown")
        return {"success": True}

    client.handlers["window/showDocument"] = show
    return client


def shown(client, number):
    return client.wait(lambda: client.heard("window/showDocument")[number - 1 :])[0]["uri"]


def type_at_end(client, uri, text):
    client.edit(uri, span(client.text(uri).count("\n") + 1), text)


def see(client, uri, text):
    client.wait(lambda: text in client.text(uri))


def told(client, text):
    return client.wait_for("window/showMessage", lambda said: text in said["message"])["message"]


def test_a_conversation_is_begun_continued_and_reviewed_in_documents(start):
    replies = ["Hello there.", edit("new.txt", "new", "I add it.")]
    client = opening_documents(start(replies, FILES, options={"review": True}))
    assert client.command("chat") == {"run": None, "conversation": None}
    blank = shown(client, 1)
    with pytest.raises(Refused, match="no message yet"):
        client.command("chat", uri=blank)
    type_at_end(client, blank, "Please say hello")
    client.pick(client.actions(blank, span(0))["Send the message"])
    page = shown(client, 2)
    see(client, page, "### Done")
    client.wait(lambda: "say hello" not in client.text(blank))
    assert "> Hello there." in client.text(page)

    type_at_end(client, page, "Add a file")
    with pytest.raises(Refused, match="outside"):
        client.command("chat", uri=page, files=["../x.txt"])
    assert client.text(page).endswith("Add a file")
    client.pick(client.lenses(page)[0][1])
    see(client, page, "- new.txt (+1 -0)")
    assert client.text(page).endswith("## Your message\n\n\n")
    client.pick(client.actions(page, span(0))["Accept the change"])
    see(client, page, "Changed 1 file")
    client.pick(client.actions(page, span(0))["Undo the change"])
    see(client, page, told(client, "Undone")[:20])


def test_a_refused_key_names_where_it_was_set_and_the_run_can_be_resumed(start):
    settings = {"api_key": "a-key-that-was-revoked"}
    replies = [error(401, "Incorrect API key"), edit("new.txt", "new")]
    client = start(replies, FILES, options={"settings": settings})
    status = client.finish(
        "run",
        "Add a file",
    )
    assert status["fix"]["kind"] == "key"
    message = told(client, "refused the API key")
    assert "Set api_key in the editor's settings" in message and "resume" in message
    assert "STEPSTACK_API_KEY" not in message
    resume = client.actions(client.open("notes.txt"), span(0))["Resume: Add a file"]
    assert client.pick(resume)["fix"] is None


def test_a_plugin_gets_only_the_cause(start):
    client = start([error(401, "Incorrect API key")], FILES, options={"plugin": True})
    status = client.finish("chat", "Hello")
    assert status["reason"].endswith("(HTTP 401, Incorrect API key).")
    assert client.command("conversation")["items"][-1]["text"] == status["reason"]


def test_a_stuck_run_is_described_for_people_and_takes_a_hint(start):
    def model(prompt):
        return edit("new.txt", "new") if "Name it new.txt" in prompt else "I would rather not."

    client = opening_documents(start(model, FILES))
    failed = client.finish("run", "Add a file")
    assert (failed["status"], failed["proposed"]) == ("failed", [])
    assert "The model's reply could not be used. It was told: “" in told(client, "give it a hint")
    notices = [each["message"] for each in client.heard("window/showMessage")][:-1]
    assert set(notices) == {"The model's reply could not be used. Asking again."}
    hint = client.actions(client.open("notes.txt"), span(0))["Give a hint: Add a file"]
    client.request("workspace/executeCommand", hint)
    hinted = client.finish("revise", "Name it new.txt")
    assert (hinted["run"], hinted["request"]) == (failed["run"], "Add a file")
    see(client, shown(client, 1), "> Name it new.txt")


def test_a_hang_shows_its_time_and_a_cancel_is_confirmed(start):
    client = start([Silence()], FILES)
    client.command("cancel")
    told(client, "Nothing is running")
    client.command("run", "Add a file")
    client.wait_for("$/progress", lambda each: each["value"].get("message", "").endswith(" s)"))
    client.command("cancel")
    told(client, "Cancelled.")
