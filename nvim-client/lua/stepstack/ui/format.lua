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

local function count(amount, noun)
  return ("%d %s%s"):format(amount, noun, amount == 1 and "" or "s")
end

function M.describe_cost(run)
  local tokens = count(run.usage.prompt_tokens + run.usage.completion_tokens, "token")
  local parts = { count(run.calls, "call"), (run.usage.estimated and "about " or "") .. tokens }
  if run.cost > 0 then
    table.insert(parts, (run.cost < 0.1 and "$%.4f" or "$%.2f"):format(run.cost))
  end
  return table.concat(parts, " · ")
end

--- Returns the text as one line of at most `width` screen cells.
function M.shorten(text, width)
  text = vim.trim((text:gsub("[%s%z]+", " ")))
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
