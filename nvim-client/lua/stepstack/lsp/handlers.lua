-- Handles the server's messages. No handler moves the cursor or changes the window.
local config = require("stepstack.config")
local conversation = require("stepstack.chat.conversation")
local messages = require("stepstack.ui.messages")
local runs = require("stepstack.runs")

local M = {}

--- Removes JSON nulls. Neovim 0.12 decodes them as vim.NIL, which is true in a condition.
function M.without_nulls(value)
  if type(value) == "table" then
    return vim.tbl_map(M.without_nulls, value)
  elseif value ~= vim.NIL then
    return value
  end
  return nil
end

local function run_changed(_, params)
  local run = M.without_nulls(params.status)
  -- A quick question, such as the one for trust, can be the first that we hear of a run.
  local new = not runs.get(run.run) and run.status == "waiting"
  local moment = runs.update(run)
  local in_chat = conversation.shows(run)
  local wants_stack = config.options.open_stack and run.kind ~= "check" and not in_chat
  if
    (new or moment == "started")
    and wants_stack
    and not require("stepstack.ui.review").active()
  then
    require("stepstack.ui.stack").open()
  end
  if moment == "stopped" then
    require("stepstack.ui.quickfix").update(run)
    local only_words = run.question or run.status == "done" and #run.changed == 0
    if not (in_chat and only_words) then
      messages.announce(run)
    end
  end
end

local function ask(_, params)
  local question = M.without_nulls(params)
  if question.run then
    -- It may come in the middle of a word, so it waits for :Stepstack answer.
    return vim.NIL
  end
  local handler = coroutine.running()
  vim.schedule(function()
    messages.prompt(question, function(answer)
      coroutine.resume(handler, answer)
    end)
  end)
  return coroutine.yield() or vim.NIL
end

local function show_document(_, params)
  local buffer = vim.uri_to_bufnr(params.uri)
  vim.fn.bufload(buffer)
  vim.bo[buffer].buflisted = true
  vim.cmd.checktime(buffer)
  local shown = vim.fn.bufwinid(buffer) ~= -1
    or pcall(vim.api.nvim_open_win, buffer, false, { split = "below", win = -1 })
  return { success = shown }
end

local function show_message(_, params)
  messages.tell(params.message, params.type <= vim.lsp.protocol.MessageType.Warning)
end

--- Runs the "Show the change" action, in diff mode where other editors get Markdown.
function M.show_action(command)
  local run = runs.get(command.arguments[1].run)
  require("stepstack.commands").act(run and run.waiting_for == "review" and "review" or "show", run)
end

---@param attach fun(client: vim.lsp.Client, buffer: integer)
function M.create(attach)
  return {
    ["stepstack/runChanged"] = run_changed,
    ["stepstack/chatChanged"] = function(_, params)
      conversation.changed(M.without_nulls(params))
    end,
    ["stepstack/ask"] = ask,
    ["window/showDocument"] = show_document,
    ["window/showMessage"] = show_message,
    ["workspace/codeLens/refresh"] = require("stepstack.lsp.lenses").on_refresh,
    ["workspace/applyEdit"] = function(_, params, context)
      local client = assert(vim.lsp.get_client_by_id(context.client_id))
      local save = vim.tbl_get(params, "metadata", "isRefactoring") == true
      return require("stepstack.lsp.edits").apply(params.edit, function(buffer)
        attach(client, buffer)
      end, save)
    end,
  }
end

return M
