-- The recent runs, as the server last reported them.
local KEPT = 20

--- `all` has the run that was last set to work first.
local M = { all = {} }

function M.is_active(run)
  return run.status == "running" or run.status == "waiting"
end

function M.can_cancel(run)
  return run.status == "running" or run.waiting_for == "question"
end

function M.has_proposal(run)
  return run.status ~= "running" and #run.proposed > 0
end

function M.is_paused(run)
  return run.waiting_for == "plan" or run.waiting_for == "step"
end

function M.get(id)
  return vim.iter(M.all):find(function(run)
    return run.run == id
  end)
end

function M.ids()
  return vim.tbl_map(function(run)
    return run.run
  end, M.all)
end

function M.reset(runs)
  M.all = {}
  for place, run in ipairs(runs) do
    if place <= KEPT or M.is_active(run) then
      table.insert(M.all, run)
    end
  end
  vim.api.nvim_exec_autocmds("User", { pattern = "StepstackChanged", modeline = false })
  vim.cmd.redrawstatus({ bang = true })
end

--- Adds earlier runs. What was reported live is fresher, and stays.
function M.add_earlier(history)
  local unknown = vim.tbl_filter(function(run)
    return not M.get(run.run)
  end, history)
  M.reset(vim.list_extend(M.all, unknown))
end

local function phase(run)
  return { run.status, run.waiting_for, run.question, run.undone, run.reason }
end

---@return "started"|"stopped"|nil # stopped: it has just ended, or begun to wait
function M.update(run)
  local before = M.get(run.run)
  local starting = run.status == "running" and not (before and before.status == "running")
  local place = vim.fn.index(M.ids(), run.run) + 1
  if before then
    table.remove(M.all, place)
  end
  table.insert(M.all, before and not starting and place or 1, run)
  M.reset(M.all)
  if run.status == "running" then
    return starting and not (before and M.is_active(before)) and "started" or nil
  end
  return not (before and vim.deep_equal(phase(before), phase(run))) and "stopped" or nil
end

return M
