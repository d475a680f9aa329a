"""The chat view in a real VS Code. Starting one is dear, so the scenes share a window."""

import queue
import re
import sys

import pytest
from playwright.sync_api import expect

from tests.editors import shop
from tests.support.endpoint import MODEL, ScriptedEndpoint, Silence, Stream, tool, tools
from tests.support.neovim import server_command
from tests.support.projects import write_project
from tests.support.vscode import Chat, vscode

pytestmark = [pytest.mark.editor, pytest.mark.timeout(600)]

PASTE_IMAGE = """(box, data) => {
  const clipboardData = new DataTransfer();
  const bytes = Uint8Array.from(atob(data), (each) => each.charCodeAt(0));
  clipboardData.items.add(new File([bytes], "shot.png", { type: "image/png" }));
  box.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
}"""
HOSTILE = """

<img src=x onerror="document.title='run'"> ![a picture](%s/picture.png) [a link](command:stepstack)
"""


def test_a_conversation(tmp_path, monkeypatch):
    monkeypatch.setenv("STEPSTACK_PROTOCOL", "tools")
    monkeypatch.setenv("STEPSTACK_SANDBOX", "false")  # So that a command needs approval.
    folder, replies = write_project(tmp_path / "my shöp", shop.FILES | shop.WAITING), []
    with ScriptedEndpoint(lambda _: replies.pop(0)) as endpoint:
        settings = {
            "stepstack.serverPath": server_command()[0],
            "stepstack.python": sys.executable,
            "stepstack.baseUrl": endpoint.url,
            "stepstack.model": MODEL,
        }
        with vscode(tmp_path, folder, settings=settings) as window:
            expect(window.status).to_be_visible()
            for scene in (
                a_question_and_its_follow_up,
                an_approval_a_message_and_a_partial_accept,
                stop_and_a_reload_in_mid_run,
            ):
                scene(window, endpoint, replies, folder)


def a_question_and_its_follow_up(window, endpoint, replies, _folder):
    pieces = queue.Queue()
    rest = " is in `cart.py:5`.\n\n```python\nreturn sum(prices)\n```" + HOSTILE % endpoint.url
    replies += [Stream(live=iter(pieces.get, None), text=rest), "It has no test."]
    window.palette("Stepstack: New Conversation")
    chat = Chat(window)
    chat.button("Ask only").click()
    chat.box.evaluate(PASTE_IMAGE, shop.PNG)
    expect(chat.button("Remove shot.png")).to_be_visible()
    chat.box.press_sequentially("Where is the sum of @test_ca")
    chat.frame.get_by_role("option", name="test_cart.py").click()
    chat.box.press("Enter")
    pieces.put("The **sum**")
    expect(chat.last("text").locator("strong")).to_have_text("sum")
    pieces.put(None)
    expect(chat.last("outcome")).to_contain_text("1 call")
    assert "def test_total" in endpoint.prompts[-1] and "[image]" in endpoint.prompts[-1]
    assert "edit" not in [each["function"]["name"] for each in endpoint.requests[-1]["tools"]]

    reply = chat.last("text")
    expect(reply.locator(".hljs-keyword")).to_have_text("return")
    expect(reply).to_contain_text("<img src=x")
    expect(reply.locator("img, a[href^=command]")).to_have_count(0)
    assert not any("picture" in path for path, _ in endpoint.seen)
    reply.get_by_role("link", name="cart.py:5").click()
    expect(window.page.locator(".statusbar")).to_contain_text("Ln 5,")

    chat.button("Ask only").click()
    chat.say("And count?")
    expect(chat.last("text")).to_contain_text("It has no test.")
    assert "The **sum**" in endpoint.prompts[-1]


def an_approval_a_message_and_a_partial_accept(window, endpoint, replies, folder):
    go, chat = folder.parent / "go", Chat(window)
    command = tool("run", command=f'"{sys.executable}" wait.py "{go}"')
    writes = [tool("write", path=f"{name}.py", content="RATE = 1\n") for name in ("duty", "toll")]
    replies += [tools(command, text="I will look first."), tools(*writes), "Added both."]
    chat.say("Add the rates")
    chat.frame.get_by_role("region", name="Approval needed").get_by_role("button").first.click()
    expect(chat.last("tool")).to_contain_text("Counting the stock")
    chat.say("One file for each")
    expect(chat.last("user")).to_contain_text("One file for each")
    go.touch()
    chat.button("Accept duty.py").click()
    assert "One file for each" in endpoint.prompts[-2]
    expect(window.page.locator(".tab", has_text="duty.py")).to_be_visible()
    chat.button("Reject").click()
    expect(chat.last("outcome")).to_contain_text("Rejected the rest")
    window.save_all("duty.py")
    assert (folder / "duty.py").read_text() == "RATE = 1\n"
    assert not (folder / "toll.py").exists()


def stop_and_a_reload_in_mid_run(window, endpoint, replies, _folder):
    calls, chat = len(endpoint.requests), Chat(window)
    replies += [tools(tool("read", path="duty.py"), text="Let me look."), Silence(), Silence()]
    chat.say("What is the duty?")
    endpoint.wait_for_request(calls + 2)
    expect(chat.frame.locator(".activity")).to_contain_text(re.compile(r"\d s"))
    chat.button("Stop").click()
    chat.button("Resume").click()
    endpoint.wait_for_request(calls + 3)

    replies.append("The duty is 1.")
    window.palette("Developer: Reload Window")
    chat.button("Resume").click()
    expect(chat.last("text")).to_contain_text("The duty is 1.")
    expect(chat.log.get_by_text("Let me look.")).to_have_count(1)
    expect(chat.log).to_contain_text("It has no test.")
