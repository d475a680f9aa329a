-- Plugin managers put the repository's root on 'runtimepath'; the plugin is in nvim-client/.
local here = vim.fs.abspath(debug.getinfo(1, "S").source:sub(2))
local plugin = vim.fs.joinpath(vim.fs.dirname(vim.fs.dirname(here)), "nvim-client")
vim.opt.runtimepath:append(plugin)
return dofile(plugin .. "/lua/stepstack/init.lua")
