local runs = require("stepstack.runs")

local M = {}

local WAITING = {
  review = "Ready for review",
  plan = "Plan ready",
  step = "Paused",
  question = "Has a question",
}
local ENDED = { done = "Done", failed = "Stopped", cancelled = "Cancelled" }

function M.describe_state(run)
  if run.status == "running" then
    return run.activity ~= "" and run.activity or "Working"
  elseif run.undone then
    return "Undone"
  elseif run.stop_code == "approval" then
    return "Needs your approval"
  end
  return WAITING[run.waiting_for] or ENDED[run.status] or run.status
end

function M.count(amount, noun)
  return ("%d %s%s"):format(amount, noun, amount == 1 and "" or "s")
end

function M.duration(seconds)
  seconds = math.floor(seconds)
  return seconds < 60 and seconds .. "s" or ("%dm %02ds"):format(seconds / 60, seconds % 60)
end

--- Returns the state, with the time so far while the run is at work.
---@param width? integer The room for the state.
function M.describe_progress(run, width)
  local state = M.shorten(M.describe_state(run), width or 100)
  return runs.is_running(run) and state .. " · " .. M.duration(runs.elapsed(run)) or state
end

function M.describe_unsaved(run)
  local paths = runs.unsaved(run)
  if #paths > 0 then
    local named = table.concat(paths, ", ", 1, math.min(#paths, 3))
    local more = #paths > 3 and (" and %d more"):format(#paths - 3) or ""
    return ("Not on disk until you save (:wall): %s%s"):format(named, more)
  end
end

--- Describes what a run or a job has spent, or returns nil if it has called no model.
function M.describe_cost(run)
  if run.calls == 0 then
    return nil
  end
  local parts = { M.count(run.calls, "call") }
  if run.usage then
    local tokens = M.count(run.usage.prompt_tokens + run.usage.completion_tokens, "token")
    table.insert(parts, (run.usage.estimated and "about " or "") .. tokens)
  end
  if run.cost > 0 then
    table.insert(parts, (run.cost < 0.1 and "$%.4f" or "$%.2f"):format(run.cost))
  end
  return table.concat(parts, " · ")
end

local function picture(control)
  return control == "\127" and "␡" or "\226\144" .. string.char(0x80 + control:byte())
end

--- Returns the text without colour codes, and with a visible sign for each control character
--- but tab and line feed. That includes the marks that reverse the text after them.
function M.plain(text)
  text = text:gsub("\r\n", "\n"):gsub("\27%[[%d;]*m", ""):gsub("[%z\1-\8\11-\31\127]", picture)
  for _, mark in ipairs({ "\194[\128-\159]", "\226\128[\170-\174]", "\226\129[\166-\169]" }) do
    text = text:gsub(mark, "�")
  end
  return text
end

--- Returns the text as it must be written in 'winbar' to be shown, and not evaluated.
function M.for_bar(text, width)
  return (M.shorten(text, width):gsub("%%", "%%%%"))
end

--- Returns the text as one line of at most `width` screen cells.
function M.shorten(text, width)
  text = vim.trim((M.plain(text):gsub("%s+", " ")))
  if vim.fn.strdisplaywidth(text) <= width then
    return text
  end
  local kept = width
  repeat
    kept = kept - 1
    text = vim.fn.strcharpart(text, 0, kept)
  until kept <= 0 or vim.fn.strdisplaywidth(text) < width
  return text .. "…"
end

return M
