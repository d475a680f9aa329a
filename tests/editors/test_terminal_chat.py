"""`stepstack chat` in a real terminal."""

import queue
import sys
from contextlib import ExitStack

import psutil
import pytest

from tests.editors import shop
from tests.support.endpoint import ScriptedEndpoint, Silence, Stream, tool, tools
from tests.support.neovim import server_command
from tests.support.projects import read_project, write_project
from tests.support.tmux import Tmux

pytestmark = pytest.mark.editor

READY = "/help lists the commands"
SETTINGS = {"STEPSTACK_PROTOCOL": "tools", "STEPSTACK_SANDBOX": "false"}


@pytest.fixture
def folder(tmp_path):
    return write_project(tmp_path / "my shöp", shop.FILES | shop.WAITING)


@pytest.fixture
def chat(folder):
    with ExitStack() as stack:

        def start(replies, *arguments):
            endpoint = stack.enter_context(ScriptedEndpoint(replies))
            command = [server_command()[0], "chat", *arguments]
            return stack.enter_context(Tmux(command, folder, endpoint.env | SETTINGS)), endpoint

        yield start


def test_a_question_its_follow_up_and_an_interrupted_turn(chat):
    pieces = queue.Queue()
    answer = Stream(live=iter(pieces.get, None), text=" is a `List<T>`.\x1b]0;a title\x07")
    terminal, endpoint = chat([answer, Silence(), "It has no test."])
    terminal.see(READY)
    terminal.press("-l", "Explain @test_c")
    terminal.see("test_cart.py")
    terminal.press("Tab")
    terminal.see("@test_cart.py")
    terminal.enter(" please")
    pieces.put("The **sum**")
    terminal.see("The sum")
    pieces.put(None)
    assert "is a List<T>." in terminal.see(READY)
    assert "def test_total" in endpoint.prompts[0]
    assert "a title" not in terminal.tmux("display-message", "-p", "#{pane_title}")

    terminal.enter("And count?")
    endpoint.wait_for_request(2)
    assert "The **sum**" in endpoint.prompts[1]
    terminal.press("C-c")
    assert endpoint.hung_up.wait(60)
    terminal.see("/resume goes on")
    terminal.enter("/resume")
    terminal.see("It has no test.")
    terminal.see(READY)
    terminal.press("C-d")
    assert terminal.wait_for_exit() == 0

    terminal, _ = chat([])
    terminal.see(READY)
    terminal.press("Up", "Up")
    terminal.see("> And count?")


def test_an_approval_a_message_during_the_run_and_a_partial_accept(chat, folder, tmp_path):
    command = tool("run", command=f'"{sys.executable}" wait.py "{tmp_path / "go"}"')
    edits = tools(
        tool("edit", path="cart.py", old="sum(prices)", new="round(sum(prices), 2)"),
        tool("edit", path="cart.py", old="len(prices)", new="len(list(prices))"),
    )
    before = read_project(folder)
    replies = [tools(command, text="I will look first."), edits, "Rounded."]
    terminal, endpoint = chat(replies, "Round the total")
    assert "I will look first." in terminal.see("Type a key and Enter")
    terminal.enter("y")
    terminal.see("Counting the stock")
    terminal.enter("Keep two places")
    terminal.see("> Keep two places\n\n")
    (tmp_path / "go").touch()
    assert "+    return len(list(prices))" in terminal.see("Accept?")
    assert "Keep two places" in endpoint.prompts[1]
    assert read_project(folder) == before

    terminal.enter("h")
    terminal.see("Hunk 1/2")
    terminal.enter("y")
    terminal.see("Hunk 2/2")
    terminal.enter("n")
    terminal.see("Rejected the rest")
    assert (folder / "cart.py").read_bytes() == shop.ROUNDED_CART.replace("\n", "\r\n").encode()
    terminal.enter("/undo")
    terminal.see("Undone")
    assert read_project(folder) == before


def test_a_chat_that_is_killed_in_mid_run_is_continued(chat):
    looking = tools(tool("read", path="cart.py"), text="Let me look.")
    terminal, endpoint = chat([looking, Silence()], "--ask", "What does total do?")
    endpoint.wait_for_request(2)
    psutil.Process(int(terminal.tmux("display-message", "-p", "#{pane_pid}"))).kill()
    assert terminal.wait_for_exit() is None

    terminal, endpoint = chat(["It adds them up."], "--continue")
    assert "What does total do?" in terminal.see("/resume goes on")
    terminal.enter("/resume")
    shown = terminal.see("It adds them up.")
    assert shown.count("Let me look.") == shown.count("read cart.py") == 1
    assert "def total" in endpoint.prompts[0]


def test_without_a_terminal_it_names_the_commands_for_scripts(scenario):
    result = scenario().cli("chat")
    assert result.returncode == 2 and "stepstack run" in result.stderr
