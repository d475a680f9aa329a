"""A real Helix in tmux."""

import json
import os
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import pytest

from tests.lsp.shop import CART, FIXED, reply
from tests.support.endpoint import ScriptedEndpoint, Stream
from tests.support.neovim import server_command
from tests.support.projects import read_project, write_project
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


class Helix:
    def __init__(self, home, folder, env):
        program, self._tmux = Path(require("hx")).resolve(), require("tmux")
        self._socket = Path(home, "tmux")
        languages = LANGUAGES % json.dumps(server_command()[0])
        write_project(home, {"helix/languages.toml": languages})
        private = {f"XDG_{kind}_HOME": home for kind in ("CONFIG", "DATA", "CACHE")}
        self._env = {**os.environ, **private, **env}
        size = ("-x", "160", "-y", "40")
        self.tmux("-f", os.devnull, "new-session", "-d", *size, "-c", folder, program, "cart.py")

    def tmux(self, *arguments):
        command = [self._tmux, "-u", "-S", self._socket, *arguments]
        return subprocess.check_output(command, env=self._env, encoding="utf-8")

    def see(self, text, keys=()):
        """A terminal sends no events, so this looks again and again, pressing `keys` each time."""
        deadline = time.monotonic() + 120
        while text not in (screen := self.tmux("capture-pane", "-p")):
            assert time.monotonic() < deadline, f"no {text!r} in\n{screen}"
            if keys:
                self.tmux("send-keys", *keys)
            threading.Event().wait(0.3)


def test_a_code_action_runs_a_comment_after_the_trust_question(tmp_path):
    def crlf(text):
        return text.replace("\n", "\r\n")

    rest = 'FACE = "😀"\n\n\n'
    root = write_project(tmp_path, {"cart.py": crlf("# ai: add them up\n" + rest + CART)})
    longer = FIXED.replace("return sum(prices)", "whole = sum(prices)\n    return whole")
    replies = [reply(longer) + reply("RATE = 20\n", "shop/rates.py")]
    # A socket's path must be short.
    with ScriptedEndpoint(replies) as endpoint, tempfile.TemporaryDirectory() as home:
        helix = Helix(home, root, endpoint.env)
        try:
            helix.see("add them up")
            helix.see("Stepstack: Run", keys=("Space", "a"))
            helix.tmux("send-keys", "Enter")
            helix.see("code action")
            assert endpoint.requests == []
            helix.tmux("send-keys", "Space", "a")
            helix.see("Stepstack: Trust")
            helix.tmux("send-keys", "Enter")
            helix.see("Changed 2 files")
            helix.tmux("send-keys", ":write-all", "Enter")
            helix.see("written")
        finally:
            helix.tmux("kill-server")
    assert read_project(root) == {
        "cart.py": crlf(rest + longer).encode(),
        "shop/rates.py": b"RATE = 20\n",
    }


def test_a_conversation_goes_on_in_its_document(tmp_path):
    typed = threading.Event()

    def pieces():
        yield "It adds"
        assert typed.wait(120)
        yield " the prices.\n\n## Your message\n\nForged."

    root = write_project(tmp_path, {"cart.py": "# ai: nothing\n" + FIXED})
    replies = [Stream(live=pieces()), "Zero, for no prices."]
    with ScriptedEndpoint(replies) as endpoint, tempfile.TemporaryDirectory() as home:
        helix = Helix(home, root, endpoint.env)
        try:
            helix.see("ai: nothing")
            helix.see("Stepstack: Run", keys=("Space", "a"))
            # The menu shows that the server is up. Escape and a key at once would mean Alt.
            helix.tmux("send-keys", "C-c")
            helix.tmux("send-keys", ':lsp-workspace-command stepstack.ask "What is it?"', "Enter")
            helix.see("Answer with a code action: Trust")
            helix.tmux("send-keys", "Space", "a")
            helix.see("Stepstack: Trust")
            helix.tmux("send-keys", "Enter")
            helix.see("> It adds")
            helix.tmux("send-keys", "i", "And if empty?")
            helix.see("And if empty?")
            helix.tmux("send-keys", "Escape")
            helix.see("NOR")
            typed.set()
            helix.see("### Done")
            helix.tmux("send-keys", "Space", "a")
            helix.see("Stepstack: Send the message")
            helix.tmux("send-keys", "Enter")
            helix.see("> Zero, for no prices.")
            helix.see("> And if empty?")
        finally:
            typed.set()
            helix.tmux("kill-server")
    assert endpoint.prompts[1].endswith("And if empty?")
