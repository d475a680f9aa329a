"""Delivery to editors that can do less, lag behind the disk, or are being typed in."""

import pytest

from tests.lsp.client import CAPABILITIES, span
from tests.lsp.shop import CART, FIXED, REQUEST, TEST, reply
from tests.support.projects import read_project

OLD = "A = 1\n"
EVERY_KIND = (
    reply(FIXED)
    + reply("X = 1\n", "new/x.py")
    + '```plan\nmove("here.py", "there.py")\ndelete("old.py")\n```'
)


@pytest.mark.parametrize(
    ("advertised", "form", "kinds"),
    [
        ({}, "changes", set()),
        ({"documentChanges": True}, "documentChanges", set()),
        ({"resourceOperations": ["create", "delete"]}, "documentChanges", {"create", "delete"}),
    ],
)
def test_an_editor_is_sent_only_what_it_advertised(start, advertised, form, kinds):
    def apply(params):
        for uri, edits in params["edit"].get("changes", {}).items():
            client.apply_change({"textDocument": {"uri": uri}, "edits": edits})
        for change in params["edit"].get("documentChanges", ()) if advertised else ():
            if change.get("kind") in (None, *kinds):
                client.apply_change(change)
        return {"applied": True}

    def seen():
        on_disk = {name: data.decode() for name, data in read_project(client.root).items()}
        return {name: client.text(name) or text for name, text in on_disk.items()}

    files = {"cart.py": CART, "here.py": "B = 2\n", "old.py": OLD}
    workspace = {"applyEdit": True, "workspaceEdit": advertised}
    client = start([EVERY_KIND], files, capabilities={**CAPABILITIES, "workspace": workspace})
    client.handlers["workspace/applyEdit"] = apply
    client.open("old.py")
    assert client.finish("run", REQUEST)["status"] == "done"
    assert seen() == {"cart.py": FIXED, "new/x.py": "X = 1\n", "there.py": "B = 2\n"}
    assert (client.root / "there.py").read_text() == "B = 2\n"
    assert client.finish("undo")["undone"] and seen() == files
    edits = [sent["edit"] for sent in client.heard("workspace/applyEdit")]
    assert {key for edit in edits for key in edit} == {form}
    sent = {change.get("kind") for edit in edits for change in edit.get("documentChanges", ())}
    assert sent - {None} == kinds


def test_files_that_are_not_saved_are_named_until_they_are(start):
    def told(words):
        return client.wait_for("window/showMessage", lambda said: words in said["message"])

    steps = reply(FIXED) + reply("X = 1\n", "x.py") + '```plan\ndelete("old.py")\n```'
    client = start([steps], {"cart.py": CART, "old.py": OLD})
    client.open("cart.py")
    assert client.finish("run", REQUEST)["unsaved"] == ["cart.py", "x.py"]
    assert "Empty on disk until you save: x.py." in told("Changed 3 files")["message"]
    client.save("x.py")
    client.save("cart.py")
    client.edit("cart.py", span(0), "# mine\n")
    assert client.command("status")["unsaved"] == []
    assert client.finish("undo")["unsaved"] == ["cart.py", "old.py"]
    assert "Empty on disk until you save: old.py." in told("Undone")["message"]


def test_an_undo_that_crosses_the_edit_undoes_that_edit(start):
    def undo_at_once(params):
        client.handlers["workspace/applyEdit"] = client.apply_edit
        command = {"command": "stepstack.undo", "arguments": []}
        client.send(id="undo", method="workspace/executeCommand", params=command)
        return client.apply_edit(params)

    client = start([reply("X = 1\n", "x.py"), reply(FIXED)])
    client.open("cart.py")
    client.finish("run", "Add x")
    client.handlers["workspace/applyEdit"] = undo_at_once
    run = client.command("run", REQUEST)["run"]
    assert client.reply_to("undo").get("result") == {"run": run}
    assert client.outcome(run, 2)["undone"]
    assert (client.text("cart.py"), client.text("x.py")) == (CART, "X = 1\n")


def test_typing_after_accept_only_delays_the_delivery(start):
    def type_on(params):
        if keystrokes:
            client.edit("cart.py", span(0), keystrokes.pop())
        return client.apply_edit(params)

    client = start([reply(FIXED)], {"cart.py": CART, "test_cart.py": TEST})
    client.open("cart.py")
    client.finish("run", request=REQUEST, review=True)
    client.edit("cart.py", span(0), "half = (\n")
    status = client.finish("accept")
    assert (status["status"], status["waiting_for"]) == ("waiting", "review"), status["reason"]

    client.edit("cart.py", span(0, 8), ")")
    keystrokes = ["# typed\n"]
    client.handlers["workspace/applyEdit"] = type_on
    assert client.finish("accept")["status"] == "done"
    assert client.text("cart.py") == "# typed\nhalf = ()\n" + FIXED


def test_an_unmodified_buffer_gives_way_to_a_newer_file(start):
    files = {"cart.py": CART, "mine.py": OLD, "gone.py": OLD, "back.py": OLD}
    client = start([reply(FIXED) + reply(OLD, "back.py")], files)
    for name in files:
        client.open(name)
    client.edit("mine.py", span(0), "TYPED = 1\n")
    client.command("status")
    (client.root / "cart.py").write_text("NEWER = 1\n" + CART)
    (client.root / "mine.py").write_text("HIDDEN = 1\n")
    (client.root / "back.py").write_text("A = 2\n")
    (client.root / "gone.py").unlink()
    assert client.finish("run", "Fix cart.py, mine.py and back.py")["status"] == "done"
    prompt = client.endpoint.prompts[0]
    assert "NEWER" in prompt and "TYPED" in prompt
    assert "HIDDEN" not in prompt and "gone.py" not in prompt
    assert client.text("cart.py") == "NEWER = 1\n" + FIXED
    assert (client.root / "back.py").read_text() == OLD
