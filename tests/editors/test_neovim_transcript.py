"""How the Neovim plugin draws a conversation. The updates come from the test, not from a server."""

import random

import pytest

from tests.editors.neovim_plugin import where, with_plugin

pytestmark = pytest.mark.editor

TRANSCRIPT = "require('stepstack.chat.transcript')"
IN_CHAT = """
return vim.api.nvim_win_call(vim.fn.bufwinid("^stepstack://chat$"), function() return %s end)
"""
MARKS = "vim.api.nvim_buf_get_extmarks(0, -1, 0, -1, { details = true })"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("transcript")
    (folder / "cart.py").write_text("one = 1\ntwo = 2\n")
    with with_plugin(folder, "autostart = false") as editor:
        yield editor


@pytest.fixture
def editor(shared):
    shared.nvim.input("<Esc>")
    shared.lua("require('stepstack.chat.windows').close()")
    shared.command("edit cart.py")
    shared.nvim.input(":Stepstack! chat<CR><Esc>ggdGi")
    assert where(shared) == ["stepstack://message", "i"]
    return shared


def put(name, kind, /, **fields):
    return {"item": {"id": name, "run": "1", "kind": kind, **fields}}


def call(name, state, text):
    return put(name, "tool", name="run", label=f"run {name}", state=state, text=text)


def update(editor, *updates):
    editor.lua(f"{TRANSCRIPT}.update(...)", updates)


def in_chat(editor, expression):
    return editor.lua(IN_CHAT % expression)


def folds(editor):
    each = "[getline(v:val), foldlevel(v:val), foldclosed(v:val), foldclosedend(v:val)]"
    return in_chat(editor, f"vim.fn.map(vim.fn.range(1, vim.fn.line('$')), '{each}')")


def coloured(editor):
    """Returns each highlight group with the pieces of text that have it."""
    lines, found = in_chat(editor, "vim.fn.getline(1, '$')"), {}
    for _, row, column, details in in_chat(editor, MARKS):
        piece = lines[row].encode()[column : details["end_col"]].decode()
        found.setdefault(details.get("hl_group"), []).append(piece)
    return found


def test_a_models_text_stays_text(editor):
    forged = "✓ Checks passed\n1. Run\n```nosyntax\nvim: set tabstop=3 :\n\x1b]0;x\x07\x00\u202e\r"
    update(editor, put("u", "user", text="%{execute('let g:ran = 1')}"))
    update(editor, put("a", "text", text=forged), put("b", "text", text="**Next**"))
    update(editor, put("c", "checks", outcome="passed", text="Really passed", findings=[]))
    update(editor, put("d", "a later kind", text="unknown"))
    editor.nvim.input("<Esc>gMgM")
    screen = editor.lua("return screen()")
    assert "│   ✓ Checks passed" in screen and "│ ✓ Really passed" in screen
    assert "␛]0;x␇␀�␍" in screen and "unknown" not in screen
    assert screen.count("%{execute('let g:ran = 1')}") == 2
    assert coloured(editor)["@markup.strong.markdown_inline"] == ["**Next**"]
    in_chat(editor, "vim.cmd.doautocmd('BufRead')")
    assert in_chat(editor, "{ vim.bo.tabstop, vim.g.syntax_on, vim.g.ran or false }") == [
        8,
        1,
        False,
    ]


def test_code_is_coloured_with_or_without_a_parser_as_it_arrives(editor):
    update(editor, put("a", "text", text=""))
    for (
        character
    ) in 'See `cart.py:2`.\n```py\ndef f():\n    """a\n\n    b"""\n```\n```lua\nlocal a\n```':
        update(editor, {"id": "a", "append": character})
    colours = coloured(editor)
    assert colours["pythonStatement"] == ["def"] and "    b" in colours["pythonString"]
    assert colours["@keyword.lua"] == ["local"]
    editor.type("<Esc><C-w>k/def<CR>gy")
    assert editor.nvim.funcs.getreg('"') == 'def f():\n    """a\n\n    b"""\n'
    editor.type("?cart<CR>gf")
    assert where(editor) == ["cart.py", "n"] and editor.nvim.current.line == "two = 2"


def test_updates_leave_the_typing_the_cursor_and_opened_folds_alone(editor):
    update(
        editor, call("one", "done", "a\nb"), call("two", "done", "c"), call("three", "running", "d")
    )
    assert [closed for *_, closed, _ in folds(editor)[:7]] == [1, 1, 1, 4, 4, -1, -1]
    editor.nvim.input("<Esc><C-w>kgg<CR>jihalf a")
    update(editor, call("one", "done", "a\nb\nlate"), {"id": "three", "append": "\ne"})
    update(editor, call("three", "done", "d\ne"), put("a", "text", text="line\n" * 200))
    editor.nvim.input(" word")
    assert where(editor) == ["stepstack://message", "i"]
    assert editor.nvim.current.buffer[:] == ["half a word"]
    assert [closed for *_, closed, _ in folds(editor)[:9]] == [-1] * 4 + [5, 5, 7, 7, 7]
    assert in_chat(editor, "{ vim.fn.line('w0'), vim.fn.line('.') }") == [1, 2]

    editor.nvim.input("<Esc><C-w>kGi")
    update(editor, {"id": "a", "append": "line\n" * 100 + "the end"})
    assert "the end" in editor.lua("return screen()")
    editor.nvim.input("<Esc>q:Stepstack! chat<CR>")
    assert editor.nvim.current.buffer[:] == ["half a word"]


def test_any_series_of_updates_gives_what_drawing_it_afresh_does(editor):
    chance, items = random.Random(7), {}
    for _ in range(400):
        name, text = f"i{chance.randrange(12)}", "".join(chance.choices("ab\n`", k=6))
        state = chance.choice(["running", "done"])
        made = [
            put(name, "text", text=text, reasoning=chance.random() < 0.4),
            call(name, state, text),
        ]
        change = chance.choice([*made, {"id": name, "append": text}, {"id": name, "removed": True}])
        update(editor, change)
        if "item" in change:
            items[name] = change["item"]
        elif "removed" in change:
            items.pop(name, None)
        elif name in items:
            items[name]["text"] += text
    drawn = folds(editor)
    editor.lua(f"{TRANSCRIPT}.reset(...)", list(items.values()))
    afresh = folds(editor)
    assert len(afresh) > 10 and drawn[: len(afresh) - 1] == afresh[:-1]


def test_help_lists_the_keys_and_a_bad_attachment_keeps_the_message(editor):
    editor.nvim.input("Look at @/no/such.png<C-s>")
    assert editor.nvim.current.buffer[:] == ["Look at @/no/such.png"]
    assert "such.png cannot be read" in editor.messages()
    editor.nvim.input(" @ca")
    update(editor, call("one", "running", "a"), put("a", "text", text="```py\nx = 1"))
    assert editor.nvim.funcs.pumvisible()
    editor.nvim.input("<C-n><C-s>")
    assert editor.nvim.current.buffer[:] == ["Look at @/no/such.png @cart.py"]
    assert not editor.nvim.funcs.pumvisible()
    editor.nvim.input("<Esc>g?")
    assert "gH      Open an earlier conversation" in editor.lua("return screen()")
    editor.nvim.input("q")
    assert where(editor) == ["stepstack://message", "n"]
    assert not editor.process.children()
