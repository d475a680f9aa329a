"""Delivery to editors that race, skip, misplace and lie."""

import codecs

import pytest

from tests.lsp.client import CAPABILITIES, WORKSPACE_EDIT, span
from tests.lsp.shop import CART, FIXED, REQUEST, reply
from tests.support.git import git, repository
from tests.support.projects import read_project

TAX = "def rate():\n    return 0\n"
NEW_TAX = "def rate():\n    return 20\n"
BOTH = reply(FIXED) + reply(NEW_TAX, "tax.py")


def with_race(client, keystroke, apply):
    """The first edit crosses a keystroke on its way, and `apply` deals with it."""

    def first(params):
        client.handlers["workspace/applyEdit"] = client.apply_edit
        keystroke()
        return apply(params["edit"]["documentChanges"])

    client.handlers["workspace/applyEdit"] = first


def test_one_versioned_minimal_edit_on_unsaved_text(start):
    client = start([reply(FIXED)], encoding="utf-8")
    uri = client.open("cart.py")
    client.edit("cart.py", span(0), "MARK = '😀\f\u2028'\n")
    status = client.finish("run", REQUEST)
    assert (status["status"], status["changed"], status["calls"]) == ("done", ["cart.py"], 1)
    assert "MARK = '😀" in client.endpoint.prompts[0]
    [sent] = client.heard("workspace/applyEdit")
    assert sent["edit"]["documentChanges"] == [
        {
            "textDocument": {"uri": uri, "version": 2},
            "edits": [{"range": span(2, 11, 2, 12), "newText": "sum(prices)"}],
        }
    ]
    assert "metadata" not in sent  # It would make VS Code save the user's unsaved text.
    assert read_project(client.root) == {"cart.py": CART.encode()}
    assert client.finish("undo")["undone"]
    assert client.text("cart.py") == "MARK = '😀\f\u2028'\n" + CART


def test_a_second_run_sees_files_that_the_editor_has_not_saved(start):
    client = start([reply(TAX, "shop/new/tax.py"), reply(NEW_TAX, "shop/new/tax.py")])
    assert client.finish("run", "Add a rate")["status"] == "done"
    assert (client.root / "shop/new/tax.py").read_bytes() == b""
    assert client.finish("run", "Raise the rate in shop/new/tax.py")["status"] == "done"
    assert TAX in client.endpoint.prompts[1]
    assert client.text("shop/new/tax.py") == NEW_TAX
    second = client.heard("workspace/applyEdit")[1]["edit"]["documentChanges"]
    assert [change.get("kind") for change in second] == [None]


def test_a_bom_crlf_and_legacy_bytes_of_unopened_files_are_kept(start):
    legacy = b"# caf\xe9\n" + TAX.encode()
    windows = codecs.BOM_UTF8 + CART.replace("\n", "\r\n").encode()
    longer = "def total(prices):\n    whole = sum(prices)\n    return whole\n"
    client = start(
        [reply(longer) + reply(NEW_TAX, "tax.py")], {"cart.py": windows, "tax.py": legacy}
    )
    assert client.finish("run", REQUEST)["changed"] == ["cart.py", "tax.py"]
    assert client.text("cart.py") == longer.replace("\n", "\r\n")
    assert client.text("tax.py") is None
    assert (client.root / "tax.py").read_bytes() == b"# caf\xe9\n" + NEW_TAX.encode()


def test_a_refused_stale_edit_is_merged_and_sent_again(start):
    client = start([reply(FIXED)])
    client.open("cart.py")
    with_race(
        client, lambda: client.edit("cart.py", span(0), "# a\n"), lambda _: {"applied": False}
    )
    assert client.finish("run", REQUEST)["status"] == "done"
    assert client.text("cart.py") == "# a\n" + FIXED


@pytest.mark.parametrize("editor", ["neovim", "helix"])
def test_a_partly_applied_edit_is_taken_back_before_the_next_check(start, editor):
    client = start([BOTH + reply("X = 1\n", "new/x.py")], {"cart.py": CART, "tax.py": TAX})
    client.open("cart.py")
    client.open("tax.py")
    client.edit("tax.py", span(0), "")  # It is now sent first.
    before_retry = []

    def partly(changes):
        client.handlers["workspace/applyEdit"] = watching
        for number, change in enumerate(changes):
            if not client.is_stale(change):
                client.apply_change(change)
            elif editor == "helix":
                return {"applied": False, "failedChange": number}
        return {"applied": True}

    def watching(params):
        if params.get("label"):
            before_retry.append((client.text("tax.py"), client.text("new/x.py")))
        return client.apply_edit(params)

    with_race(client, lambda: client.edit("cart.py", span(0), "# a\n"), partly)
    assert client.finish("run", REQUEST)["status"] == "done"
    assert before_retry == [(TAX, None)]
    assert [client.text(name) for name in ("cart.py", "tax.py", "new/x.py")] == [
        "# a\n" + FIXED,
        NEW_TAX,
        "X = 1\n",
    ]


def test_an_edit_made_in_the_wrong_place_is_mended_and_no_keystroke_is_lost(start):
    client = start([reply(FIXED)])
    client.open("cart.py")

    def unchecked(changes):
        client.apply_change(changes[0])
        assert "def total(psum(prices)ices)" in client.text("cart.py")
        client.edit("cart.py", span(0, 3), "b")
        return {"applied": True}

    with_race(client, lambda: client.edit("cart.py", span(0), "# a\n"), unchecked)
    assert client.finish("run", REQUEST)["status"] == "done"
    assert client.text("cart.py") == "# ab\n" + FIXED


def test_a_claim_of_success_is_not_believed_and_the_work_is_kept(start):
    client = start([reply(FIXED)])
    client.open("cart.py")
    with_race(client, lambda: None, lambda _: {"applied": True})
    status = client.finish("run", REQUEST)
    assert (status["changed"], status["proposed"]) == ([], ["cart.py"])
    assert "did not apply" in status["reason"]
    assert client.finish("accept")["status"] == "done"
    assert client.text("cart.py") == FIXED


def test_a_moved_file_is_renamed_and_removals_wait_for_the_rest(start):
    steps = '```plan\nmove("cart.py", "shop/cart.py")\ndelete("old.py")\n```'
    files = {"cart.py": CART, "old.py": "A = 1\n", "main.py": "from cart import total\n"}
    client = start([steps], files)
    client.open("cart.py")
    assert client.finish("run", "Move the cart")["status"] == "done"
    kinds = [
        [change.get("kind") for change in sent["edit"]["documentChanges"]]
        for sent in client.heard("workspace/applyEdit")
    ]
    assert kinds == [[None], ["rename", "delete"]]
    assert (client.root / "shop/cart.py").read_text() == CART
    assert client.text("main.py") == "from shop.cart import total\n"


def test_an_editor_that_checks_first_gets_removals_in_the_same_edit(start):
    workspace = {"workspaceEdit": {**WORKSPACE_EDIT, "failureHandling": "textOnlyTransactional"}}
    client = start(
        [reply(FIXED) + '```plan\ndelete("tax.py")\n```'],
        {"cart.py": CART, "tax.py": TAX},
        capabilities={**CAPABILITIES, "workspace": workspace},
    )
    assert client.finish("run", REQUEST)["changed"] == ["cart.py", "tax.py"]
    assert len(client.heard("workspace/applyEdit")) == 1


def test_commit_takes_the_delivery_and_not_the_unsaved_typing(start):
    client = start([reply(FIXED)])
    repository(client.root, {}, user_name="Ada", user_email="ada@example.com", commit_gpgSign="0")
    client.open("cart.py")
    client.edit("cart.py", span(0), "MINE = 1\n")
    client.finish("run", REQUEST)
    status = client.finish("commit", {"message": "Sum the prices"})
    assert status["commit"] == git(client.root, "rev-parse", "HEAD").strip()
    assert status["reason"].endswith("Not saved yet, so git shows as changed: cart.py.")
    assert "MINE = 1\n" + git(client.root, "show", "HEAD:cart.py") == client.text("cart.py")
    assert (client.root / "cart.py").read_bytes() == CART.encode()
