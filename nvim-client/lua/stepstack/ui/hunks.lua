-- Finds and marks the hunks of one side of a file's diff, and the lines that no test ran.
-- The hunks are the server's, which may be cut differently from those of Neovim's diff mode.
local namespace = vim.api.nvim_create_namespace("stepstack.hunks")

local M = {}

--- Returns a hunk's first and last line. One with no line on this side has the one after the gap.
local function extent(change, hunk, side)
  local _, breaks = (change[side] or ""):gsub("\n$", ""):gsub("\n", "")
  local first = math.min(hunk[side].start, breaks + 1)
  return first, first + math.max(hunk[side].count, 1) - 1
end

--- Returns the ids of the hunks under the cursor or in the selection, and leaves Visual mode.
function M.selected(change, side)
  local top = math.min(vim.fn.line("v"), vim.fn.line("."))
  local bottom = math.max(vim.fn.line("v"), vim.fn.line("."))
  vim.cmd("normal! \27")
  local ids = {}
  for _, hunk in ipairs(change.hunks) do
    local first, last = extent(change, hunk, side)
    ids[#ids + 1] = first <= bottom and last >= top and hunk.id or nil
  end
  return ids
end

--- Returns where the first hunk at or after a line starts, or else where the first of all does.
function M.first_from(change, side, line)
  for _, hunk in ipairs(change.hunks) do
    local first, last = extent(change, hunk, side)
    if last >= line then
      return first
    end
  end
  return change.hunks[1] and extent(change, change.hunks[1], side) or 1
end

--- Moves the cursor to the next or the previous hunk.
function M.go(change, side, direction)
  for index = direction > 0 and 1 or #change.hunks, direction > 0 and #change.hunks or 1, direction do
    local first = extent(change, change.hunks[index], side)
    if (first - vim.fn.line(".")) * direction > 0 then
      return vim.cmd("normal! " .. first .. "G")
    end
  end
end

--- Returns the lines of a changed file that no test ran.
---@param measured? table The run as it was when the tests last ran on the whole change.
function M.lines_not_run(measured, change)
  local is_same_text = vim.iter(measured and measured.changes or {}):any(function(each)
    return each.path == change.path and each.after == change.after
  end)
  local lines = {}
  -- Without any tests, every line would be marked.
  for _, each in
    ipairs(is_same_text and measured.verdict ~= "untested" and measured.evidence.not_run or {})
  do
    lines[#lines + 1] = each.path == change.path and each.line or nil
  end
  return lines
end

function M.mark(buffer, change, side, not_run)
  local function mark(line, options)
    options.strict = false
    vim.api.nvim_buf_set_extmark(buffer, namespace, line - 1, 0, options)
  end
  for _, hunk in ipairs(change.hunks) do
    local first, last = extent(change, hunk, side)
    local sign = hunk[side].count == 0 and "▔" or "▎"
    mark(first, { end_row = last - 1, sign_text = sign, sign_hl_group = "StepstackHunk" })
  end
  for _, line in ipairs(side == "after" and not_run or {}) do
    mark(line, {
      sign_text = "!",
      sign_hl_group = "StepstackNotRun",
      priority = 5000,
      virt_text = { { "no test ran this line", "StepstackNotRun" } },
      hl_mode = "combine",
    })
  end
end

return M
