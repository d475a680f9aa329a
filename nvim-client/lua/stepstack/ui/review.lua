-- Shows a run's change as a side-by-side diff in its own tab page, one file at a time.
local buffers = require("stepstack.ui.buffers")
local runs = require("stepstack.runs")

local M = {}

--- The open review: its `run`, `tab`, `origin` window and two `windows`.
local review

local function is_open()
  return review ~= nil and vim.api.nvim_tabpage_is_valid(review.tab)
end

--- Returns the run whose change the user is looking at.
function M.active()
  return is_open() and review.tab == vim.api.nvim_get_current_tabpage() and review.run or nil
end

function M.close()
  if not review then
    return
  end
  local closing, looking = review, M.active()
  review = nil
  for _, window in pairs(closing.windows) do
    pcall(vim.api.nvim_win_close, window, false)
  end
  if looking and vim.api.nvim_win_is_valid(closing.origin) then
    vim.api.nvim_set_current_win(closing.origin)
  end
end

local function winbar(side, number)
  local changes = review.run.changes
  if side == "after" then
    local actions = runs.has_proposal(review.run) and { "accept", "revise", "reject" } or {}
    local next_file = #changes > 1 and "]f next file  " or ""
    return (" %s  %sq close"):format(buffers.hints(actions), next_file)
  end
  local change = changes[number]
  local kind = not change.before and " (new)" or not change.after and " (deleted)" or ""
  return (" %d/%d %s%s"):format(number, #changes, change.path:gsub("%%", "%%%%"), kind)
end

local function show(number)
  local run = review.run
  number = (number - 1) % #run.changes + 1
  local change = run.changes[number]
  vim.cmd.diffoff({ bang = true })
  for side, window in pairs(review.windows) do
    vim.api.nvim_win_set_buf(window, vim.api.nvim_create_buf(false, true))
    vim.bo[vim.api.nvim_win_get_buf(window)].bufhidden = "wipe"
    local buffer = buffers.scratch_buffer(side .. "/" .. change.path)
    buffers.set_lines(buffer, vim.split((change[side] or ""):gsub("\n$", ""), "\n"))
    vim.api.nvim_win_set_buf(window, buffer)
    vim.bo[buffer].filetype = vim.filetype.match({ filename = change.path, buf = buffer }) or ""
    vim.wo[window][0].winbar = winbar(side, number)
    vim.api.nvim_win_call(window, vim.cmd.diffthis)
    buffers.map_actions(buffer, M.active)
    buffers.map(buffer, "q", "Stepstack: close the review", M.close)
    for keys, distance in pairs({ ["]f"] = 1, ["[f"] = -1 }) do
      buffers.map(buffer, keys, "Stepstack: review another file", function()
        show(number + distance)
      end)
    end
  end
  vim.api.nvim_set_current_win(review.windows.after)
  if vim.fn.diff_hlID(1, 1) == 0 then
    vim.cmd("silent! normal! gg]c")
  end
end

---@param path? string The file to begin with.
function M.open(run, path)
  M.close()
  local origin = vim.api.nvim_get_current_win()
  vim.cmd.tabnew()
  vim.bo.bufhidden = "wipe"
  local before = vim.api.nvim_get_current_win()
  local after = vim.api.nvim_open_win(0, true, { split = "right" })
  local tab = vim.api.nvim_get_current_tabpage()
  review = { run = run, tab = tab, origin = origin, windows = { before = before, after = after } }

  local group = vim.api.nvim_create_augroup("stepstack.review", {})
  vim.api.nvim_create_autocmd("WinClosed", {
    group = group,
    pattern = { tostring(before), tostring(after) },
    callback = vim.schedule_wrap(function()
      if review and review.tab == tab then
        M.close()
      end
    end),
  })
  vim.api.nvim_create_autocmd("User", {
    group = group,
    pattern = "StepstackChanged",
    callback = function()
      local now = runs.get(run.run)
      if now and runs.has_proposal(run) and not runs.has_proposal(now) then
        M.close()
      end
    end,
  })

  local first = vim.iter(ipairs(run.changes)):find(function(_, change)
    return change.path == path
  end)
  show(first or 1)
end

return M
