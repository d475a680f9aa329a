"""Starts Neovim with the plugin, loaded from the repository's root as a plugin manager would."""

import json

from tests.support.neovim import Neovim
from tests.support.tools import REPOSITORY

INIT = """
vim.o.columns, vim.o.lines = 160, 50
vim.opt.runtimepath:prepend(%s)
require("stepstack").setup({ cmd = server_command, %s })
function latest() return require("stepstack.runs").all[1] or {} end
function code_action(title, range)
  local filter = function(action) return action.title:find(title, 1, true) ~= nil end
  vim.lsp.buf.code_action({ apply = true, filter = filter, range = range })
end
function panel(name)
  return table.concat(vim.fn.getbufline("^stepstack://" .. name .. "$", 1, "$"), "\\n")
end
function stack() return panel("stack") end
function screen()
  vim.cmd.redraw()
  local cells = {}
  for row = 1, vim.o.lines do
    for column = 1, vim.o.columns do table.insert(cells, vim.fn.screenstring(row, column)) end
    table.insert(cells, "\\n")
  end
  return table.concat(cells)
end
"""


def with_plugin(folder, options, env=None):
    """`options` are Lua fields for setup(), such as `trusted = true`."""
    init = INIT % (json.dumps(str(REPOSITORY), ensure_ascii=False), options)
    return Neovim(folder, init, env=env)


def wait_until(editor, **fields):
    editor.wait_for(" and ".join(f"latest().{k} == {json.dumps(v)}" for k, v in fields.items()))


def wait_for_text(editor, text, panel="chat"):
    """Waits until one of the plugin's buffers holds the text, and returns all that it holds."""
    try:
        editor.wait_for(f"panel('{panel}'):find([==[{text}]==], 1, true)")
    finally:
        shown = editor.lua("return panel(...)", panel)
        print(shown)  # pytest shows it if the test fails.
    return shown


def where(editor):
    """Blocks, and so fails, if a prompt has taken the keyboard."""
    assert not editor.nvim.api.get_mode()["blocking"]
    return editor.lua("return { vim.fn.expand('%:.'), vim.fn.mode() }")
