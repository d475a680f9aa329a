local M = {}

--- Sets the options. Calling it is optional, and a later call needs no restart of the server.
---@param options? table See |stepstack-options|.
function M.setup(options)
  require("stepstack.config").set(options or {})
  if package.loaded["stepstack.lsp.client"] then
    require("stepstack.lsp.client").configure()
  end
end

--- Returns a few words on the active run, or "" if there is none. Use it as %{...} in 'statusline'.
---@return string
function M.statusline()
  local runs = require("stepstack.runs")
  local run = vim.iter(runs.all):find(runs.is_active)
  if not run then
    return ""
  end
  local format = require("stepstack.ui.format")
  return "Stepstack: " .. format.describe_progress(run, 40)
end

return M
