-- Keeps the conversation on screen in step with the server.
local Lines = require("stepstack.ui.lines")
local format = require("stepstack.ui.format")
local runs = require("stepstack.runs")
local transcript = require("stepstack.chat.transcript")

local WELCOME = [[
Ask a question, or describe a change. A change reaches your files only after it has passed the checks.

@ names a file or an image, and @problems attaches the diagnostics.]]

--- `current` is nil while the chat is closed. Otherwise it has its transcript's `buffer`, the `uri`
--- and the `root` of its project, its `runs` by their ids, and an `id` once it has begun.
local M = {}

local function execute(...)
  -- The client loads this module, through its handlers.
  require("stepstack.lsp.client").execute(...)
end

--- Takes over the statuses that the server has sent since the last look.
local function refresh_runs(current)
  for _, run in ipairs(runs.all) do
    if current.id and run.conversation == current.id then
      current.runs[run.run] = run
    end
  end
end

--- Returns the run last spoken to that an action fits. Failing that, it is the one to show: the run
--- at work, or else one that waits, or else the last.
---@param action? string
function M.run_for(action)
  local all = vim.tbl_map(function(id)
    return M.current.runs[id] or false
  end, M.current and transcript.runs() or {})
  local function fits(run)
    return vim.list_contains(runs.next_actions(run), action)
  end
  for _, wanted in ipairs({ fits, runs.can_cancel, runs.is_active }) do
    for _, run in ipairs(all) do
      if run and wanted(run) then
        return run
      end
    end
  end
  return all[1] or nil
end

--- Returns the run that waits for an answer, if there is one.
function M.asking()
  local run = M.run_for()
  return run and run.question and not M.current.stopped and run or nil
end

local function footer(current)
  local lines, run = Lines.new(), M.run_for()
  if current.stopped then
    lines:add("failed", "The server has stopped.", { highlight = "StepstackFailed" })
    lines:keys(run and runs.can_cancel(run) and { { "gR", "start it and resume" } } or {})
  elseif current.early or #current.outbox > 0 then
    lines:add("running", #current.outbox > 0 and "Sending" or "Loading")
  elseif not run then
    lines:note(not current.id and WELCOME or "")
  elseif run.question and #run.question.choices > 0 then
    lines:note("Send a choice's number, or press <CR> on it.")
  else
    if runs.is_running(run) then
      local cost = format.describe_cost(run)
      local progress = format.describe_progress(run)
      local spans = { { 0, #progress, "StepstackRunning" } }
      local text = cost and progress .. " · " .. cost or progress
      lines:add("running", text, { highlight = "StepstackMuted", spans = spans })
    end
    lines:advice(run)
    lines:actions(run)
  end
  return lines
end

local function redraw()
  local current = M.current
  if current and vim.api.nvim_buf_is_loaded(current.buffer) then
    refresh_runs(current)
    transcript.set_footer(footer(current))
    current.on_change()
  end
end

--- Handles `stepstack/chatChanged`.
function M.changed(change)
  local current = M.current
  if not (current and vim.api.nvim_buf_is_loaded(current.buffer)) then
    return
  elseif current.early then
    table.insert(current.early, change)
  elseif change.conversation == current.id and change.sequence > current.sequence then
    current.sequence = change.sequence
    transcript.update(change.updates)
    -- The footer and the title depend on which items there are, and not on their text.
    if not change.updates[#change.updates].append then
      redraw()
    end
  end
end

--- Returns whether a run's progress can be seen in the chat in this tab page.
function M.shows(run)
  local current = M.current
  return current ~= nil
    and vim.fn.bufwinid(current.buffer) ~= -1
    and (run.conversation == current.id or #current.outbox > 0)
end

local send_next

--- Fetches the conversation, or the project's latest if it has no id yet.
local function fetch(current)
  -- Changes that come meanwhile may or may not be in the reply.
  local early = {}
  current.early = early
  local function take(snapshot)
    if M.current ~= current or current.early ~= early then
      return
    end
    current.early = nil
    if snapshot then
      current.id, current.root = snapshot.conversation, snapshot.root
      current.sequence = snapshot.sequence
      for _, run in ipairs(snapshot.runs) do
        current.runs[run.run], run.received = run, vim.uv.now()
      end
      transcript.reset(snapshot.items)
      vim.iter(early):each(M.changed)
    end
    send_next(current)
  end
  execute("conversation", { conversation = current.id, uri = current.uri }, take, take)
  redraw()
end

local function give_back(current)
  for message in vim.iter(current.outbox):rev() do
    message.on_failure()
  end
  current.outbox, current.sending = {}, false
end

--- Sends one message at a time, since only the reply to the first names the conversation.
function send_next(current)
  local message = current.outbox[1]
  if message and not (current.sending or current.early) then
    current.sending = true
    local target = { conversation = current.id, new = not current.id or nil }
    execute(message.mode, vim.tbl_extend("force", message.argument, target), function(result)
      table.remove(current.outbox, 1)
      current.sending = false
      local is_first = current.id ~= result.conversation
      current.id = result.conversation
      if is_first and M.current == current then
        fetch(current)
      else
        send_next(current)
      end
    end, function()
      give_back(current)
      redraw()
    end)
  end
  redraw()
end

---@param on_failure fun() Called if the message was not taken.
function M.send(mode, argument, on_failure)
  table.insert(M.current.outbox, { mode = mode, argument = argument, on_failure = on_failure })
  send_next(M.current)
end

local function follow_server()
  local group = vim.api.nvim_create_augroup("stepstack.conversation", {})
  vim.api.nvim_create_autocmd("User", {
    group = group,
    pattern = { "StepstackServerStarted", "StepstackServerStopped" },
    callback = function(event)
      local current = M.current
      if current and event.match == "StepstackServerStopped" then
        current.stopped, current.early = true, nil
        give_back(current)
      elseif current and current.stopped then
        current.stopped = false
        if current.id then
          fetch(current)
        end
      end
    end,
  })
  runs.watch("chat", redraw)
end

--- Shows a conversation: the one with this `id`, the `latest`, or else a new one.
---@param wanted { buffer: integer, uri: string, root: string, on_change: fun(), id?: string, latest?: boolean }
function M.show(wanted)
  M.current = vim.tbl_extend("force", wanted, { runs = {}, outbox = {}, sequence = 0 })
  follow_server()
  transcript.reset({})
  if wanted.id or wanted.latest then
    fetch(M.current)
  end
  redraw()
end

function M.close()
  M.current = nil
end

return M
