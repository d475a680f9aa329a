"""Neovim's chat. A time includes drawing a screen of 160 by 50 cells, but not a terminal's."""

import time

from benchmarks.chat.bench import PAGES, Bench, Rows, timed
from tests.editors.neovim_plugin import wait_until, with_plugin

WAIT_FOR_WORD = """
local word = ...
local found = vim.wait(60000, function()
  local buffer = vim.fn.bufnr("^stepstack://chat$")
  local lines = buffer > 0 and vim.fn.getbufline(buffer, math.max(vim.fn.getbufinfo(buffer)[1]
    .linecount - 400, 1), "$") or {}
  return table.concat(lines):find(word, 1, true) ~= nil
end, 1)
vim.cmd.redraw()
return found
"""


def measure(bench: Bench) -> Rows:
    with with_plugin(bench.folder, "trusted = true") as editor:

        def wait_for(word: str) -> float:
            assert editor.lua(WAIT_FOR_WORD, word), f"{word} never came"
            return time.time()

        def press(keys: str) -> None:
            editor.nvim.input(keys)
            editor.command("redraw")

        editor.command("edit cart.py")
        editor.nvim.input(":Stepstack chat<CR>")
        yield "opening it, with the server's start", [timed(wait_for, bench.last_words)]
        editor.nvim.input("Tell me more<C-s>")
        yield "a token", bench.tokens(wait_for)
        yield "a key", bench.keys(lambda number: timed(press, "a" if number % 7 else "<Space>"))
        wait_until(editor, status="done")
        press("<Esc><C-w>k")
        yield "a page up", [timed(press, "<C-b>") for _ in range(PAGES)]
