-- Creates the scratch buffers and key mappings of the stack window and the review.
local M = {}

function M.scratch_buffer(name)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_name(buffer, "stepstack://" .. name)
  vim.bo[buffer].bufhidden = "wipe"
  vim.bo[buffer].undolevels = -1
  return buffer
end

function M.set_lines(buffer, lines)
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
  vim.bo[buffer].modifiable = false
end

function M.map(buffer, keys, description, action)
  vim.keymap.set("n", keys, action, { buffer = buffer, nowait = true, desc = description })
end

--- The mappings have two keys each, so that a habitual `a` or `x` cannot accept or drop a change.
M.keys = {
  accept = "ga",
  revise = "gr",
  reject = "gx",
  review = "gd",
  answer = "gA",
  step = "gs",
  resume = "gR",
  cancel = "gc",
  undo = "gu",
}

---@param current_run fun(): table?
function M.map_actions(buffer, current_run)
  for action, keys in pairs(M.keys) do
    M.map(buffer, keys, "Stepstack: " .. action, function()
      require("stepstack.commands").act(action, current_run())
    end)
  end
end

function M.hints(actions)
  local hints = vim.tbl_map(function(action)
    return M.keys[action] .. " " .. action
  end, actions)
  return table.concat(hints, "  ")
end

return M
