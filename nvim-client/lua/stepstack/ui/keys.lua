-- The buffer-local keys, and the help that lists them.
local runs = require("stepstack.runs")

local M = {}

--- The mappings have two keys each, so that a habitual `a` or `x` cannot accept or drop a change.
M.actions = {
  review = { "gd", "Review the change" },
  accept = { "ga", "Accept the whole change" },
  reject = { "gx", "Reject the whole change" },
  revise = { "gr", "Ask for something different, or give a hint" },
  answer = { "gA", "Answer the question" },
  step = { "gs", "Run the plan's next step" },
  resume = { "gR", "Resume the run" },
  cancel = { "gc", "Cancel the run" },
  undo = { "gu", "Undo the delivered change" },
  commit = { "gC", "Commit the delivered change" },
  fix = { "gS", "Set up the model, then resume" },
}

local function show_help()
  local listed = vim.b.stepstack_keys
  local lines, width = {}, 0
  for _, each in ipairs(listed) do
    table.insert(lines, (" %-7s %s "):format(each[1], each[2]))
    width = math.max(width, #lines[#lines])
  end
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, lines)
  vim.bo[buffer].modifiable, vim.bo[buffer].bufhidden = false, "wipe"
  local window = vim.api.nvim_open_win(buffer, true, {
    relative = "editor",
    row = math.max(0, (vim.o.lines - #lines) / 2 - 2),
    col = math.max(0, (vim.o.columns - width) / 2),
    width = width,
    height = #lines,
    style = "minimal",
    border = "rounded",
    title = " Stepstack ",
  })
  vim.fn.matchadd("StepstackKey", [[^ \S\+]])
  local function close()
    pcall(vim.api.nvim_win_close, window, true)
  end
  for _, key in ipairs({ "q", "<Esc>", "g?" }) do
    vim.keymap.set("n", key, close, { buffer = buffer, nowait = true })
  end
  vim.api.nvim_create_autocmd("WinLeave", { buffer = buffer, callback = vim.schedule_wrap(close) })
end

--- Maps keys in a buffer, and lists them in its `g?` help.
function M.map(buffer, keys, description, action, modes)
  local options = { buffer = buffer, nowait = true, desc = "Stepstack: " .. description }
  vim.keymap.set(modes or "n", keys, action, options)
  local listed = vim.b[buffer].stepstack_keys or {}
  if #listed == 0 then
    vim.keymap.set("n", "g?", show_help, { buffer = buffer, desc = "Stepstack: List the keys" })
  end
  table.insert(listed, { keys, description })
  vim.b[buffer].stepstack_keys = listed
end

---@param run_for fun(action: string): table? The run that a key acts on.
---@param instead? table<string, function|false> What some keys do in this buffer; false is nothing.
function M.map_actions(buffer, run_for, instead)
  for action, key in vim.spairs(M.actions) do
    local own = (instead or {})[action]
    if own ~= false then
      M.map(buffer, key[1], key[2], own or function()
        require("stepstack.commands").act(action, run_for(action))
      end)
    end
  end
end

--- Returns a key and a word for each thing that can be done with a run now.
function M.hints(run)
  local words = { fix = "set up", revise = run.status == "failed" and "hint" or nil }
  return vim.tbl_map(function(action)
    return { M.actions[action][1], words[action] or action }
  end, runs.next_actions(run))
end

return M
