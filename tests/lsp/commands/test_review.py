import pytest

from tests.lsp.client import Refused, span
from tests.support.git import git, repository
from tests.support.scenario import edit

FILES = {"a.txt": "one\ntwo\nthree\n", "b.txt": "b\n"}
REWRITE = edit("a.txt", "ONE\ntwo\nthree\nfour") + edit("b.txt", "B") + edit("c.txt", "C")


def test_a_plugin_takes_hunks_and_files(start):
    client = start([REWRITE], FILES, options={"plugin": True})
    client.open("a.txt")
    status = client.finish("run", request="Rewrite", review=True)
    first, last = status["changes"][0]["hunks"]
    assert (first["before"], first["after"]) == ({"start": 1, "count": 1},) * 2
    assert (last["before"], last["after"]) == ({"start": 4, "count": 0}, {"start": 4, "count": 1})
    assert status["changes"][2]["hunks"] == []
    for wrong in ({"paths": []}, {"paths": [1]}, {"paths": ["../x"]}, {"hunks": ["0"]}):
        with pytest.raises(Refused):
            client.command("accept", **wrong)

    status = client.finish("accept", hunks=[last["id"]], paths=[client.uri("b.txt")])
    assert (client.text("a.txt"), client.text("b.txt")) == (FILES["a.txt"] + "four\n", "B\n")
    assert (status["status"], status["waiting_for"]) == ("waiting", "review")
    assert [change["path"] for change in status["changes"]] == ["a.txt", "c.txt"]

    client.command("reject", hunks=[first["id"]])
    client.wait_for("stepstack/runChanged", lambda sent: sent["status"]["proposed"] == ["c.txt"])
    status = client.finish("accept")
    assert (status["status"], status["verdict"]) == ("done", "untested")
    assert (client.text("a.txt"), client.text("c.txt")) == (FILES["a.txt"] + "four\n", "C\n")


def test_a_plain_editor_gets_actions_for_this_hunk_and_this_file(start):
    client = start([REWRITE], FILES)
    client.open("a.txt")
    client.finish("run", request="Rewrite", review=True)
    assert "Accept only these 2 hunks" in client.actions("a.txt", span(0, 0, 3))
    client.pick(client.actions("a.txt", span(0))["Accept only this hunk"])
    assert client.text("a.txt") == "ONE\ntwo\nthree\n"
    assert not client.actions("a.txt", span(0))

    actions = client.actions("a.txt", span(2))
    assert "Check and apply the change: Rewrite" in actions
    assert "Reject only this hunk" not in actions
    client.command("reject", *actions["Reject only this file"]["arguments"])
    client.wait_for("window/showMessage", lambda said: "Rejected a.txt." in said["message"])
    assert client.command("status")["proposed"] == ["b.txt", "c.txt"]


def test_a_commit_takes_the_accepted_parts_and_leaves_the_rest_waiting(start):
    text = "one\n-\nmine\n-\ntwo\n"
    client = start([edit("a.txt", "ONE\n-\nmine\n-\nTWO") + edit("b.txt", "B")], {"a.txt": text})
    repository(client.root, {}, user_name="Ada", user_email="ada@example.com", commit_gpgSign="0")
    client.open("a.txt")
    first, second = client.finish("run", request="Shout", review=True)["changes"][0]["hunks"]
    client.finish("accept", hunks=first["id"])
    client.edit("a.txt", span(2), "all ")
    client.finish("accept", hunks=second["id"])
    status = client.finish("commit")
    assert git(client.root, "show", "HEAD:a.txt") == "ONE\n-\nmine\n-\nTWO\n"
    assert "accepted in parts" in git(client.root, "log", "-1")
    assert (status["waiting_for"], status["proposed"]) == ("review", ["b.txt"])
    status = client.finish("undo")
    assert client.text("a.txt") == text.replace("mine", "all mine")
    assert (status["status"], status["waiting_for"]) == ("done", None)
    assert "still waited is dropped" in status["reason"]
