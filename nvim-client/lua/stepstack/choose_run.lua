-- Decides which run a sub-command acts on when the user has not named one.
local conversation = require("stepstack.chat.conversation")
local review = require("stepstack.ui.review")
local runs = require("stepstack.runs")

local M = {}

local function waits_for_review(run)
  return run.waiting_for == "review"
end

--- The runs that a sub-command looks for first.
local WANTED = {
  accept = waits_for_review,
  reject = waits_for_review,
  review = waits_for_review,
  revise = waits_for_review,
  answer = function(run)
    return run.waiting_for == "question"
  end,
  cancel = runs.can_cancel,
}

--- Returns the run whose plan or report is in the current buffer.
local function run_of_document()
  local kind, id = vim.fs.normalize(vim.fn.expand("%:p")):match("/pages/(%a+)%-([^/]+)%.md$")
  return (kind == "plan" or kind == "run") and runs.get(id) or nil
end

--- Returns the run for a sub-command, or else nil and a message that says why there is none.
function M.choose(action)
  local wanted = WANTED[action]
  if vim.b.stepstack_chat then
    return conversation.run_for(action), "This conversation has no run yet."
  end
  local reviewed = review.active()
  local focused = reviewed and (runs.get(reviewed.run) or reviewed) or run_of_document()
  if focused and (not wanted or wanted(focused) or reviewed and wanted == waits_for_review) then
    return focused
  end
  local latest = vim.iter(runs.all):find(function(run)
    return run.kind ~= "check" or action == "findings"
  end)
  local found = wanted and vim.iter(runs.all):find(wanted)
  if found and found ~= latest and action == "reject" then
    -- Rejected work is gone for good, so it is never chosen by a guess.
    return nil,
      ("The change that waits is not from the latest run. `:Stepstack reject %s` drops it."):format(
        found.run
      )
  elseif found and (found == latest or action ~= "revise") then
    return found
  end
  return focused or latest, "There has been no run yet. Start one with :Stepstack run."
end

return M
