local defaults = {
  cmd = { "stepstack", "lsp" },
  autostart = true,
  review = true,
  trusted = false,
  open_stack = true,
  stack_width = 44,
  chat_width = 72,
  code_lens = true,
  root_markers = {
    "stepstack.toml",
    ".git",
    "pyproject.toml",
    "package.json",
    "Cargo.toml",
    "go.mod",
  },
  settings = {},
}

local M = { options = defaults }

function M.set(options)
  for name, value in pairs(options) do
    if defaults[name] == nil then
      local hint =
        "Server settings such as `model` go under `settings`; see :help stepstack-options."
      error(("Stepstack has no option `%s`. %s"):format(name, hint), 0)
    end
    vim.validate(name, value, type(defaults[name]))
  end
  M.options = vim.tbl_extend("force", defaults, options)
end

--- Returns the command line of another of the program's commands, such as `doctor`.
function M.program(...)
  return vim.list_extend(vim.list_slice(M.options.cmd, 1, #M.options.cmd - 1), { ... })
end

function M.for_server()
  return {
    plugin = true,
    review = M.options.review,
    trusted = M.options.trusted,
    -- An empty table would be sent as a list.
    settings = next(M.options.settings) and M.options.settings or vim.empty_dict(),
  }
end

return M
