-- Shows a run's change as a side-by-side diff in its own tab page, one file at a time.
local Lines = require("stepstack.ui.lines")
local buffers = require("stepstack.ui.buffers")
local format = require("stepstack.ui.format")
local hunks = require("stepstack.ui.hunks")
local keys = require("stepstack.ui.keys")
local messages = require("stepstack.ui.messages")
local runs = require("stepstack.runs")

local SIDES = { "before", "after" }
local TALLEST_SUMMARY = 10

local M = {}

--- The open review: its `tab`, its `origin` window, its `windows` (the two sides and the
--- summary), the `run` as it was when it last had changes, and the `number` of the file on show.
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

local function current_run()
  return runs.get(review.run.run) or review.run
end

local function draw_summary()
  local run, lines = current_run(), Lines.new()
  if runs.can_cancel(run) then
    lines:add(run.status, run.question and run.question.text or format.describe_progress(run))
    lines:actions(run)
  else
    local errors = vim.tbl_filter(function(finding)
      return finding.severity == "error"
    end, run.findings)
    lines:add(run.stop_code and "failed" or run.status, run.reason)
    lines:advice(run)
    lines:findings(vim.list_slice(errors, 1, 3))
    lines:keys(runs.has_proposal(run) and {
      { "gha ghx", "accept, reject hunk" },
      { "ga gx", "this file" },
      { "gwa gwx", "whole change" },
      { "gr", "revise" },
      { "g?", "keys" },
    } or { { "q", "close" }, { "g?", "keys" } })
  end
  local window = review.windows.summary
  buffers.draw(vim.api.nvim_win_get_buf(window), lines)
  local height = vim.api.nvim_win_text_height(window, {}).all
  vim.api.nvim_win_set_height(window, math.min(height, TALLEST_SUMMARY))
end

local function winbar(side, number)
  local changes = review.run.changes
  local change = changes[number]
  if side == "after" then
    local counted = #change.hunks > 1 and format.count(#change.hunks, "hunk") .. "  ]h next hunk  "
      or ""
    return (" %s%sq close"):format(counted, #changes > 1 and "]f next file  " or "")
  end
  local kind = not change.before and " (new)" or not change.after and " (deleted)" or ""
  return (" %d/%d %s%s"):format(number, #changes, format.for_bar(change.path, 200), kind)
end

--- Accepts or rejects the file on show, or those of its hunks that `side` has under the cursor.
local function decide(action, side)
  local run, change = current_run(), review.run.changes[review.number]
  local part = { paths = { change.path } }
  if side and #change.hunks > 0 then
    part = { hunks = hunks.selected(change, side) }
  end
  if runs.can_cancel(run) then
    messages.refuse("The last part is still being checked.")
  elseif part.hunks and #part.hunks == 0 then
    messages.refuse("There is no hunk under the cursor. ]h goes to the next one.")
  else
    require("stepstack.commands").act(action, run, { part = part })
  end
end

local show

local function map_keys(buffer, side)
  for _, each in ipairs({ { "a", "accept", "Accept" }, { "x", "reject", "Reject" } }) do
    local letter, action, verb = unpack(each)
    if side then
      keys.map(buffer, "gh" .. letter, verb .. " this hunk, or the selected ones", function()
        decide(action, side)
      end, { "n", "x" })
    end
    keys.map(buffer, "g" .. letter, verb .. " this file", function()
      decide(action)
    end)
    keys.map(buffer, "gw" .. letter, verb .. " the whole change", function()
      require("stepstack.commands").act(action, current_run())
    end)
  end
  for _, each in ipairs({ { "]", 1, "next" }, { "[", -1, "previous" } }) do
    local bracket, direction, word = unpack(each)
    keys.map(buffer, bracket .. "f", ("Go to the %s file"):format(word), function()
      show(review.number + direction)
    end)
    if side then
      keys.map(buffer, bracket .. "h", ("Go to the %s hunk"):format(word), function()
        hunks.go(review.run.changes[review.number], side, direction)
      end)
    end
  end
  keys.map_actions(buffer, current_run, { accept = false, reject = false, review = false })
  keys.map(buffer, "q", "Close the review, and leave the change waiting", M.close)
end

--- Shows a file, with the cursor on its first hunk from `line` on. It changes no other window.
function show(number, line)
  local run = review.run
  review.number = (number - 1) % #run.changes + 1
  local change = run.changes[review.number]
  -- The evidence of an accepted part has other line numbers, and says nothing about the rest.
  review.measured = run.verdict and not run.verdict_is_of_part and run or review.measured
  vim.api.nvim_win_call(review.windows.after, function()
    vim.cmd.diffoff({ bang = true })
  end)
  for _, side in ipairs(SIDES) do
    local window = review.windows[side]
    -- The old buffer must go first, as the new one may have its name.
    vim.api.nvim_win_set_buf(window, vim.api.nvim_create_buf(false, true))
    vim.bo[vim.api.nvim_win_get_buf(window)].bufhidden = "wipe"
    local buffer = buffers.scratch_buffer(side .. "/" .. change.path)
    buffers.set_lines(buffer, vim.split((change[side] or ""):gsub("\n$", ""), "\n"))
    vim.api.nvim_win_set_buf(window, buffer)
    vim.bo[buffer].filetype = vim.filetype.match({ filename = change.path, buf = buffer }) or ""
    vim.wo[window][0].winbar = winbar(side, review.number)
    vim.wo[window][0].signcolumn = "yes"
    vim.api.nvim_win_call(window, vim.cmd.diffthis)
    hunks.mark(buffer, change, side, hunks.lines_not_run(review.measured, change))
    map_keys(buffer, side)
  end
  for _, side in ipairs(SIDES) do
    vim.api.nvim_win_set_cursor(
      review.windows[side],
      { hunks.first_from(change, side, line or 1), 0 }
    )
  end
end

local function number_of(run, path)
  return vim.iter(ipairs(run.changes)):find(function(_, change)
    return change.path == path
  end)
end

--- Follows the run: shows what is left after a part, and closes once nothing is.
local function refresh()
  if
    not (is_open() and vim.iter(vim.tbl_values(review.windows)):all(vim.api.nvim_win_is_valid))
  then
    return
  end
  local old, run = review.run, current_run()
  if runs.has_proposal(old) and not (runs.can_cancel(run) or runs.has_proposal(run)) then
    return M.close()
  elseif #run.changes > 0 and not runs.can_cancel(run) then
    review.run = run
    if not vim.deep_equal(old.changes, run.changes) then
      local same = number_of(run, old.changes[review.number].path)
      local line = same and vim.api.nvim_win_get_cursor(review.windows.after)[1]
      show(same or math.min(review.number, #run.changes), line)
    end
  end
  draw_summary()
end

---@param path? string The file to begin with.
function M.open(run, path)
  M.close()
  local origin = vim.api.nvim_get_current_win()
  vim.cmd.tabnew()
  vim.bo.bufhidden = "wipe"
  local summary = buffers.scratch_buffer("review")
  local windows = { before = vim.api.nvim_get_current_win() }
  windows.after = vim.api.nvim_open_win(0, true, { split = "right" })
  local below = { split = "below", win = -1, height = 2 }
  windows.summary = buffers.open_panel(summary, below, { winfixheight = true })
  map_keys(summary)
  local tab = vim.api.nvim_get_current_tabpage()
  review = { run = run, tab = tab, origin = origin, windows = windows }

  vim.api.nvim_create_autocmd("WinClosed", {
    group = vim.api.nvim_create_augroup("stepstack.review", {}),
    pattern = vim.tbl_map(tostring, vim.tbl_values(windows)),
    callback = vim.schedule_wrap(function()
      if review and review.tab == tab then
        M.close()
      end
    end),
  })
  runs.watch("review", refresh)
  show(number_of(run, path) or 1)
  draw_summary()
end

return M
