local M = {}

--- Optional. May be called again: the server takes new settings without a restart.
---@param options? table See |stepstack-options|.
function M.setup(options)
  require("stepstack.config").set(options or {})
  if package.loaded["stepstack.client"] then
    require("stepstack.client").configure()
  end
end

--- A few words on the active run, or "" when there is none. Use it as %{...} in 'statusline'.
---@return string
function M.statusline()
  local runs = require("stepstack.runs")
  local run = vim.iter(runs.all):find(runs.is_active)
  if not run then
    return ""
  end
  local wording = require("stepstack.wording")
  return "Stepstack: " .. wording.shorten(wording.standing(run), 40)
end

return M
