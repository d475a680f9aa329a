local TITLE = "Stepstack"
local TYPES = { error = "E", warning = "W", info = "I" }

local M = {}

local function is_ours()
  return vim.fn.getqflist({ title = true }).title == TITLE
end

function M.fill(run)
  local items = vim.tbl_map(function(finding)
    return {
      filename = finding.path ~= "" and vim.fs.joinpath(run.root, finding.path) or nil,
      lnum = finding.line,
      col = finding.column,
      text = finding.message,
      type = TYPES[finding.severity],
    }
  end, run.findings)
  vim.fn.setqflist({}, is_ours() and "r" or " ", { title = TITLE, items = items })
end

--- Fills the list with the findings. Only a check may replace a list that the user is working on.
function M.update(run)
  local free = run.kind == "check" or #vim.fn.getqflist() == 0
  if is_ours() or (free and #run.findings > 0) then
    M.fill(run)
  end
end

return M
