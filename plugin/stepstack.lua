-- Loads nvim-client/, which lua/stepstack.lua puts on 'runtimepath'.
if vim.fn.has("nvim-0.11") == 0 then
  return vim.notify("Stepstack needs Neovim 0.11 or later.", vim.log.levels.WARN)
end
require("stepstack")
vim.cmd.runtime("nvim-client/plugin/stepstack.lua")
