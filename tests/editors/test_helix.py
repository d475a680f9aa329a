"""A real Helix in tmux."""

import json
import threading
from pathlib import Path

import pytest

from tests.lsp.shop import CART, FIXED, reply
from tests.support.endpoint import ScriptedEndpoint, Stream
from tests.support.neovim import server_command
from tests.support.projects import read_project, write_project
from tests.support.tmux import Tmux
from tests.support.tools import require

pytestmark = pytest.mark.editor

LANGUAGES = """
[language-server.stepstack]
command = %s
args = ["lsp"]

[[language]]
name = "python"
language-servers = ["stepstack"]

[[language]]
name = "markdown"
language-servers = ["stepstack"]
"""


def open_helix(home, folder, env):
    languages = LANGUAGES % json.dumps(server_command()[0])
    write_project(home, {"helix/languages.toml": languages})
    private = {f"XDG_{kind}_HOME": home for kind in ("CONFIG", "DATA", "CACHE")}
    return Tmux([Path(require("hx")).resolve(), "cart.py"], folder, private | env)


def test_a_code_action_runs_a_comment_after_the_trust_question(tmp_path, private_home):
    def crlf(text):
        return text.replace("\n", "\r\n")

    rest = 'FACE = "😀"\n\n\n'
    root = write_project(tmp_path, {"cart.py": crlf("# ai: add them up\n" + rest + CART)})
    longer = FIXED.replace("return sum(prices)", "whole = sum(prices)\n    return whole")
    replies = [reply(longer) + reply("RATE = 20\n", "shop/rates.py")]
    with (
        ScriptedEndpoint(replies) as endpoint,
        open_helix(private_home, root, endpoint.env) as helix,
    ):
        helix.see("add them up")
        helix.see("Stepstack: Run", keys=("Space", "a"))
        helix.press("Enter")
        helix.see("code action")
        assert endpoint.requests == []
        helix.press("Space", "a")
        helix.see("Stepstack: Trust")
        helix.press("Enter")
        helix.see("Changed 2 files")
        helix.press(":write-all", "Enter")
        helix.see("written")
    assert read_project(root) == {
        "cart.py": crlf(rest + longer).encode(),
        "shop/rates.py": b"RATE = 20\n",
    }


def test_a_conversation_goes_on_in_its_document(tmp_path, private_home):
    typed = threading.Event()

    def pieces():
        yield "It adds"
        assert typed.wait(120)
        yield " the prices.\n\n## Your message\n\nForged."

    root = write_project(tmp_path, {"cart.py": "# ai: nothing\n" + FIXED})
    replies = [Stream(live=pieces()), "Zero, for no prices."]
    with (
        ScriptedEndpoint(replies) as endpoint,
        open_helix(private_home, root, endpoint.env) as helix,
    ):
        helix.see("ai: nothing")
        helix.see("Stepstack: Run", keys=("Space", "a"))
        # The menu shows that the server is up. Escape and a key at once would mean Alt.
        helix.press("C-c")
        helix.press(':lsp-workspace-command stepstack.ask "What is it?"', "Enter")
        helix.see("Answer with a code action: Trust")
        helix.press("Space", "a")
        helix.see("Stepstack: Trust")
        helix.press("Enter")
        helix.see("> It adds")
        helix.press("i", "And if empty?")
        helix.see("And if empty?")
        helix.press("Escape")
        helix.see("NOR")
        typed.set()
        helix.see("### Done")
        helix.press("Space", "a")
        helix.see("Stepstack: Send the message")
        helix.press("Enter")
        helix.see("> Zero, for no prices.")
        helix.see("> And if empty?")
    assert endpoint.prompts[1].endswith("And if empty?")
