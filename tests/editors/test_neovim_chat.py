"""Chat, review in parts and the guided set-up in Neovim, with the real server."""

import base64
import json
import queue
import sys

import pytest

from tests.editors import shop
from tests.editors.neovim_plugin import wait_for_text, wait_until, where
from tests.support.endpoint import Silence, Stream, error, tool, tools

pytestmark = pytest.mark.editor

TOOLS = "trusted = true, settings = { protocol = 'tools', sandbox = false }"
PICK = "vim.ui.select = function(items, _, choose) choose(items[%s]) end"


def test_a_question_with_attachments_its_follow_up_and_the_history(neovim, tmp_path):
    pieces = queue.Queue()
    answer = Stream(live=iter(pieces.get, None), text=" is in `cart.py:5`.")
    editor, endpoint = neovim([answer, "It has no test.", "Hello."], TOOLS)
    (tmp_path / "a shot.png").write_bytes(base64.b64decode(shop.PNG))
    editor.lua(
        "vim.diagnostic.set(vim.api.nvim_create_namespace('other'), 0,"
        "  { { lnum = 3, col = 4, message = 'total is vague' },"
        "    { lnum = 7, col = 4, message = 'far away' } })"
    )
    editor.nvim.input("4GVj:Stepstack ask<CR>See me@host, @problems and @tstc")
    assert [each["word"] for each in editor.nvim.funcs.complete_info()["items"]] == [
        "@test_cart.py"
    ]
    assert "Ask only · cart.py:4-5" in editor.lua("return screen()")
    editor.nvim.input(f"<C-n> and '{tmp_path}/a shot.png'<C-s>And cou")
    pieces.put("The **sum**")
    shown = wait_for_text(editor, "The **sum**")
    assert "cart.py:4-5 · test_cart.py · 1 problem · a-shot.png" in shown
    pieces.put(None)
    wait_until(editor, status="done")
    for attached in ("total is vague", "def test_total", "[image]"):
        assert attached in endpoint.prompts[0]
    assert "edit" not in [each["function"]["name"] for each in endpoint.requests[0]["tools"]]

    editor.nvim.input("nt?<C-s>")
    wait_for_text(editor, "It has no test.")
    assert "And count?" in endpoint.prompts[1] and "The **sum**" in endpoint.prompts[1]
    assert editor.lua("return stack()") == ""

    editor.nvim.input("<Esc>gNHi<C-s>")
    assert "no test" not in wait_for_text(editor, "Hello.")
    editor.lua(PICK % "#items")
    editor.nvim.input("<Esc>gH")
    assert "Hello." not in wait_for_text(editor, "It has no test.")
    editor.type("?cart.py:5<CR><CR>")
    assert where(editor) == ["cart.py", "n"] and editor.nvim.funcs.line(".") == 5


def test_a_streamed_change_with_an_approval_and_a_message_during_the_run(neovim, tmp_path):
    go = tmp_path / "go"
    command = tool("run", command=f'"{sys.executable}" wait.py "{go}"')
    edit = tool("edit", path="cart.py", old="sum(prices)", new="round(sum(prices), 2)")
    replies = [tools(command, text="I will look first.", reasoning="Hmm."), edit, "Rounded."]
    editor, endpoint = neovim(replies, TOOLS, files=shop.FILES | shop.WAITING)
    editor.command("Stepstack chat Round the total")
    wait_until(editor, waiting_for="question")
    wait_for_text(editor, "1. Run")
    assert where(editor) == ["cart.py", "n"]

    editor.nvim.input(":Stepstack chat<CR>r<C-s>")
    wait_for_text(editor, "\nr\n")
    assert editor.lua("return latest().waiting_for") == "question"
    editor.nvim.input("<Esc><C-w>k?1. Run<CR><CR>Gi")
    wait_for_text(editor, "Counting the stock")
    assert "Counting the stock" in editor.lua("return screen()")
    editor.nvim.input("Keep two places<C-s>a draft")
    wait_for_text(editor, "Keep two places")
    editor.wait_for("panel('chat'):find(' · [1-9]%d*s')")
    go.touch()
    wait_until(editor, waiting_for="review")
    assert "Keep two places" in endpoint.prompts[1]
    wait_for_text(editor, "ga accept")
    screen = editor.lua("return screen()")
    assert "✓ edit cart.py" in screen and "± cart.py +1 -1" in screen
    assert "Thinking: Hmm." in screen and "Counting the stock" not in screen
    assert where(editor) == ["stepstack://message", "i"] and editor.nvim.current.line == "a draft"

    editor.nvim.input("<Esc>ga")
    assert "ga accept" not in wait_for_text(editor, "Not on disk until you save (:wall): cart.py")
    assert editor.text("cart.py") == shop.ROUNDED_CART
    editor.command("wall")
    editor.wait_for("not panel('chat'):find('Not on disk')")
    editor.nvim.input("<C-w>kgu")
    wait_until(editor, undone=True)
    assert editor.text("cart.py") == shop.CART
    assert editor.lua("return latest().reason")[:20] in editor.messages()


def test_a_change_is_taken_by_file_and_by_hunk(neovim):
    total = (
        "def total(prices):\n    from tax.rates import VAT\n\n    return sum(prices) + 0 * VAT\n"
    )
    count = "def count(prices):\n    return len(list(prices))\n"
    reply = f"cart.py\n```python\n{total}\n\n{count}```\n" + shop.ADD_RATES
    reply += shop.new_file("notes.txt", "Unwanted\n")
    editor, _ = neovim([reply], "trusted = true, settings = { evidence = true }")
    editor.command("Stepstack run Prepare for tax")
    wait_until(editor, waiting_for="review")
    editor.command("Stepstack review")
    screen = editor.lua("return screen()")
    [marked] = [row for row in screen.splitlines() if "no test ran this line" in row]
    assert "len(list(prices))" in marked and "changed lines ran" in screen

    editor.type("gha")
    wait_for_text(editor, "Nothing was delivered", "review")
    assert editor.text("cart.py") == shop.CART
    editor.type("]fgx")
    editor.wait_for("vim.fn.bufname() == 'stepstack://after/tax/rates.py'")
    editor.type("ga")
    editor.wait_for("vim.fn.bufname() == 'stepstack://after/cart.py'")
    assert editor.text("tax/rates.py") == shop.RATES and editor.text("cart.py") == shop.CART
    wait_for_text(editor, "(:wall): tax/rates.py", "review")

    editor.type("gha")
    wait_for_text(editor, "0 * VAT", "before/cart.py")
    assert "0 * VAT" in editor.text("cart.py") and "len(prices)" in editor.text("cart.py")
    assert "no test ran this line" in editor.lua("return screen()")
    editor.type("ghx")
    wait_until(editor, status="done")
    assert where(editor) == ["cart.py", "n"] and len(editor.nvim.tabpages) == 1
    assert "len(prices)" in editor.text("cart.py") and not (editor.folder / "notes.txt").exists()
    assert "Rejected the rest" in editor.messages()


def test_a_restart_in_mid_run_keeps_the_conversation_and_resumes(neovim):
    looking = tools(tool("read", path="cart.py"), text="Let me look.")
    editor, endpoint = neovim([looking, Silence(), Silence(), "It adds them up."], TOOLS)
    editor.nvim.input(":Stepstack! chat<CR>What does total do?<C-s><Esc>")
    endpoint.wait_for_request(2)
    wait_for_text(editor, "gc cancel")
    [server] = editor.process.children()
    server.kill()
    wait_for_text(editor, "The server has stopped")
    editor.nvim.input("gR")
    endpoint.wait_for_request(3)
    wait_for_text(editor, "gc cancel")

    editor.nvim.input("q")
    editor.command("Stepstack restart")
    editor.nvim.input(":Stepstack chat<CR><Esc>")
    assert "Let me look." in wait_for_text(editor, "gR resume")
    editor.nvim.input("gR")
    shown = wait_for_text(editor, "It adds them up.")
    assert shown.count("Let me look.") == shown.count("read cart.py") == 1


def test_the_set_up_fixes_a_missing_model_and_then_a_wrong_key(neovim):
    replies = ["OK", error(401, "Incorrect API key"), "OK", "It adds them up."]
    editor, endpoint = neovim(replies, TOOLS, configured=False)

    def set_up(*answers):
        for prompt, answer in answers:
            editor.wait_for(f"vim.fn.search({json.dumps(prompt)}, 'nw') > 0")
            editor.nvim.input(f"{answer}<CR>")

    server = [("Where does", 7), ("Address", endpoint.url)]
    editor.nvim.input(":Stepstack! chat<CR>What does total do?<C-s><Esc>")
    editor.wait_for("vim.fn.execute('messages'):find(':Stepstack setup')")
    editor.nvim.input(":Stepstack setup<CR>")
    set_up(*server, ("Which API key", 1), ("Which model", ""))
    editor.wait_for("vim.fn.bufname() == 'stepstack://message'")
    editor.nvim.input("<CR>")
    assert "STEPSTACK_API_KEY" not in wait_for_text(editor, ":Stepstack setup changes the key")

    editor.lua(PICK % 1)
    editor.nvim.input("gS")
    set_up(*server, ("Which API key", 2), ("not shown", "sk-the-right-key"), ("Which model", ""))
    wait_for_text(editor, "It adds them up.")
    assert endpoint.seen[-1][1]["authorization"] == "Bearer sk-the-right-key"
