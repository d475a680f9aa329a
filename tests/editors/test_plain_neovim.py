"""A real Neovim with nothing but its own LSP client."""

import random
from contextlib import ExitStack

import pytest
from lsprotocol import converters

from stepstack.lsp.delivery.text_edits import text_edits
from tests.lsp.shop import CART, FIXED, REQUEST, TEST, TEST_ID, WRONG, Held, plan, reply
from tests.support.endpoint import ScriptedEndpoint, Silence
from tests.support.neovim import Neovim
from tests.support.projects import read_project, write_project

pytestmark = pytest.mark.editor

INIT = """
vim.lsp.config('stepstack', {
  cmd = server_command,
  root_dir = vim.fn.getcwd(),
  filetypes = { 'python' },
  init_options = { trusted = true },
})
vim.lsp.enable('stepstack')

ended = 0
vim.api.nvim_create_autocmd('LspProgress', {
  pattern = 'end',
  callback = function() ended = ended + 1 end,
})

function client() return vim.lsp.get_clients({ name = 'stepstack' })[1] end

function execute(name, argument)
  local params = { command = 'stepstack.' .. name, arguments = { argument } }
  local reply = assert(client():request_sync('workspace/executeCommand', params, 120000))
  assert(not reply.err, vim.inspect(reply.err))
  return reply.result
end
"""


def execute(editor, name, argument=None):
    return editor.lua("return execute(...)", name, argument)


def outcome(editor, count=1, timeout=120):
    editor.wait_for(f"ended >= {count}", timeout)
    return execute(editor, "status")


def pick(editor, title):
    editor.lua(
        """
        local title = ...
        local function fits(action) return action.title:find(title, 1, true) ~= nil end
        vim.lsp.buf.code_action({ filter = fits, apply = true })
        """,
        title,
    )


@pytest.fixture
def start(tmp_path):
    with ExitStack() as stack:

        def start(replies, files):
            root = write_project(tmp_path / "my café", files)
            endpoint = None if replies is None else stack.enter_context(ScriptedEndpoint(replies))
            editor = stack.enter_context(Neovim(root, INIT, env=endpoint and endpoint.env))
            editor.command("edit cart.py")
            editor.wait_for("#vim.lsp.get_clients({ bufnr = 0 }) > 0")
            return editor, endpoint

        yield start


def test_an_unsaved_buffer_changes_only_after_a_reply_passes(start):
    second = Held(reply(FIXED))
    editor, endpoint = start([reply(WRONG), second], {"cart.py": FIXED, "test_cart.py": TEST})
    editor.type("jC    return 0<Esc>ggO# ai: make test_total pass<Esc>")
    typed = editor.text("cart.py")
    pick(editor, "Run “make")
    editor.wait_for(
        "vim.inspect(vim.diagnostic.get()):find('got 2, expected 5 .with the proposed')"
    )
    endpoint.wait_for_request(2)
    assert "return 0" in endpoint.prompts[0]
    assert editor.text("cart.py") == typed

    second.release()
    status = outcome(editor)
    assert (status["status"], status["verdict"], status["calls"]) == ("done", "passed", 2)
    assert editor.text("cart.py") == FIXED
    assert editor.lua("return #vim.diagnostic.get()") == 0
    assert read_project(editor.folder) == {
        "cart.py": FIXED.encode(),
        "test_cart.py": TEST.encode(),
    }
    editor.type("u")
    assert editor.text("cart.py") == typed


def test_typing_during_a_run_crlf_an_emoji_and_a_new_folder(start):
    before = 'def total(prices):\n    return len("😀") * 0\n'
    after = before.replace("0", "sum(prices)") + "\n\ndef count(p):\n    return len(p)\n"
    held = Held(reply(after) + reply("RATE = 20\n", "shop/tax/rates.py"))
    editor, endpoint = start([held], {"cart.py": ("A = 1\n\n\n" + before).replace("\n", "\r\n")})
    execute(editor, "run", REQUEST)
    endpoint.wait_for_request()
    editor.type("ggA  # typed<Esc>")
    place = "return { vim.fn.win_getid(), vim.fn.bufnr(), vim.fn.getpos('.') }"
    cursor = editor.lua(place)
    held.release()
    assert outcome(editor)["status"] == "done"
    assert editor.lua(place) == cursor
    editor.command("wall")
    assert read_project(editor.folder) == {
        "cart.py": ("A = 1  # typed\n\n\n" + after).replace("\n", "\r\n").encode(),
        "shop/tax/rates.py": b"RATE = 20\n",
    }


@pytest.mark.parametrize("typed_before", [False, True], ids=["misplaced", "skipped"])
def test_a_keystroke_that_crosses_the_edit_is_kept(start, typed_before):
    """Neovim skips an edit with an old version, but takes version 0 on trust."""
    tax = "def rate():\n    return 20\n"
    files = {"cart.py": CART, "tax.py": tax.replace("20", "0")}
    editor, _ = start([reply(FIXED) + reply(tax, "tax.py")], files)
    if typed_before:
        editor.type("ix<BS><Esc>")
    editor.lua(
        """
        local apply = vim.lsp.handlers['workspace/applyEdit']
        vim.lsp.handlers['workspace/applyEdit'] = function(...)
          vim.lsp.handlers['workspace/applyEdit'] = apply
          vim.api.nvim_buf_set_lines(0, 0, 0, true, { '# typed' })
          return apply(...)
        end
        """
    )
    execute(editor, "run", REQUEST)
    assert outcome(editor)["status"] == "done"
    assert (editor.text("cart.py"), editor.text("tax.py")) == ("# typed\n" + FIXED, tax)


def test_cancel_then_a_restart_in_mid_run_then_resume(start):
    steps = plan("Sum the prices", "Add a rate")
    replies = [steps, Silence(), reply(FIXED), Silence(), reply("R = 1\n", "rate.txt")]
    editor, endpoint = start(replies, {"cart.py": CART})
    execute(editor, "run", REQUEST)
    endpoint.wait_for_request(2)
    pick(editor, "Cancel")
    assert outcome(editor)["status"] == "cancelled"

    execute(editor, "resume")
    endpoint.wait_for_request(4)
    [server] = editor.process.children()
    server.kill()
    editor.wait_for("client() == nil")
    assert editor.text("cart.py") == CART
    editor.lua("ended = 0 vim.lsp.start(vim.lsp.config.stepstack)")
    editor.wait_for("#vim.lsp.get_clients({ bufnr = 0 }) > 0")
    execute(editor, "resume")
    assert outcome(editor)["changed"] == ["cart.py", "rate.txt"]
    assert (editor.text("cart.py"), editor.text("rate.txt")) == (FIXED, "R = 1\n")
    assert len(endpoint.requests) == 5


def test_an_append_lands_although_neovim_misreports_a_deleted_last_line(start):
    added = "def count(prices):\n    return len(prices)\n"
    editor, _ = start([reply(added)], {"cart.py": CART + "\nX = 1\n"})
    editor.type("Gdd")
    execute(editor, "run", "Add count")
    assert outcome(editor)["status"] == "done"
    assert editor.text("cart.py").split() == (CART + added).split()


def test_moves_and_removals_and_their_undo(start):
    steps = '```plan\nmove("cart.py", "shop/cart.py")\ndelete("old.txt")\n```'
    files = {"cart.py": CART, "old.txt": "Old.\n", "main.py": "from cart import total\n"}
    editor, _ = start([steps], files)
    original = read_project(editor.folder)
    execute(editor, "run", "Move the cart")
    assert outcome(editor)["status"] == "done"
    editor.command("wall")
    assert read_project(editor.folder) == {
        "main.py": b"from shop.cart import total\n",
        "shop/cart.py": CART.encode(),
    }
    execute(editor, "undo")
    assert outcome(editor, 2)["undone"]
    editor.command("wall")
    assert read_project(editor.folder) == original


def test_neovim_makes_the_intended_text_of_our_edits(tmp_path):
    seeded = random.Random(1)
    to_json = converters.get_converter().unstructure

    def lines():
        return seeded.choices(["", "a", "😀 b", "c\fd", "a é"], k=seeded.randint(1, 4))

    with Neovim(tmp_path) as editor:
        for _ in range(300):
            old, new = lines(), lines()
            before = "\n".join(old) + ("" if old[-1] and seeded.random() < 0.3 else "\n")
            edits = text_edits(before, "\n".join(new) + "\n", "utf-8")
            result = editor.lua(
                """
                local lines, edits = ...
                vim.api.nvim_buf_set_lines(0, 0, -1, true, lines)
                vim.lsp.util.apply_text_edits(edits, vim.fn.bufnr(), 'utf-8')
                return vim.api.nvim_buf_get_lines(0, 0, -1, true)
                """,
                old,
                to_json(edits),
            )
            assert result == new, (before, edits)


@pytest.mark.real_model
@pytest.mark.timeout(1200)
def test_a_real_model_fixes_an_unsaved_buffer(start):
    """Uses the endpoint in the environment."""
    editor, _ = start(None, {"cart.py": "", "test_cart.py": TEST})
    editor.lua("vim.api.nvim_buf_set_lines(0, 0, -1, true, ...)", CART.splitlines())
    execute(editor, "run", {"request": "Make total() add up the prices.", "goals": [TEST_ID]})
    status = outcome(editor, timeout=1100)
    print({name: status[name] for name in ("reason", "calls", "seconds")}, editor.text("cart.py"))
    assert (status["status"], status["verdict"]) == ("done", "passed")
    assert editor.text("cart.py") != CART
    assert (editor.folder / "cart.py").read_text() == ""
