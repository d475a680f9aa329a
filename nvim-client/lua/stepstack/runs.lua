-- The recent runs, as the server last reported them.
local KEPT = 20

--- `all` has the run that was last set to work first.
local M = { all = {} }

function M.is_active(run)
  return run.status == "running" or run.status == "waiting"
end

function M.is_running(run)
  return run.status == "running"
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

function M.needs_install(run)
  return run.status == "done" and not run.undone and #run.changed > 0 and #run.setup_commands > 0
end

--- Returns the seconds for which a run has been at work, counted on from its last status.
function M.elapsed(run)
  return (run.elapsed or run.seconds) + (vim.uv.now() - run.received) / 1000
end

--- Returns the delivered paths whose text is still only in a buffer.
function M.unsaved(run)
  return vim.tbl_filter(function(path)
    local file = vim.fs.joinpath(run.root, path)
    return vim.fn.bufloaded(file) == 1 and vim.bo[vim.fn.bufadd(file)].modified
  end, run.unsaved or {})
end

--- Returns the sub-commands that fit a run as it stands.
function M.next_actions(run)
  if run.question then
    return { "answer", "cancel" }
  elseif run.status == "running" then
    return { "cancel" }
  elseif M.is_paused(run) then
    return { "step", "resume", "reject" }
  elseif run.waiting_for == "review" or run.stop_code == "approval" then
    return { "review", "accept", "revise", "reject" }
  elseif run.resumable or run.status == "failed" and run.kind == "run" then
    local actions = require("stepstack.setup").can_fix(run) and { "fix" } or {}
    vim.list_extend(actions, run.resumable and { "resume" } or {})
    vim.list_extend(actions, run.fix and {} or { "revise" })
    return vim.list_extend(actions, M.has_proposal(run) and { "review", "reject" } or {})
  elseif #run.changed > 0 and not run.undone then
    return { "review", "revise", "undo", not run.commit and "commit" or nil }
  end
  return {}
end

local watchers = {}
local clock = assert(vim.uv.new_timer())

local function redraw()
  for _, watcher in pairs(watchers) do
    watcher()
  end
  vim.cmd.redrawstatus({ bang = true })
end

--- Calls `watcher` whenever a run may look different: after a change or a save, and each second
--- while one is at work. A later watcher of the same name takes its place.
function M.watch(name, watcher)
  watchers[name] = watcher
  vim.api.nvim_create_autocmd("BufWritePost", {
    group = vim.api.nvim_create_augroup("stepstack.runs", {}),
    callback = vim.schedule_wrap(redraw),
  })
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
      run.received = run.received or vim.uv.now()
      table.insert(M.all, run)
    end
  end
  clock:stop()
  if vim.iter(M.all):any(M.is_running) then
    clock:start(1000, 1000, vim.schedule_wrap(redraw))
  end
  vim.api.nvim_exec_autocmds("User", { pattern = "StepstackChanged", modeline = false })
  redraw()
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
