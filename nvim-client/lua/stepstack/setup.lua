-- The guided set-up, and what to tell a Neovim user whose run stopped over a setting.
local config = require("stepstack.config")

--- For each kind of fix: the setting behind it, and its name for people.
local SETTINGS = {
  key = { "api_key", "key" },
  endpoint = { "base_url", "address" },
  model = { "model", "model" },
}
local OTHER_ADVICE = {
  budget = "Resuming grants the budget again. `max_calls`, `max_tokens` and `max_cost` under "
    .. "`settings` in setup() raise it.",
  python = "Name the project's interpreter as `python` under `settings` in setup(), then resume.",
}

local M = {}

--- Says how to change a setting whose value wins over the file that the guided set-up writes.
local function overridden(kind)
  local name, words = unpack(SETTINGS[kind])
  local variable = "STEPSTACK_" .. name:upper()
  if (config.options.settings[name] or "") ~= "" then
    return ("The %s comes from `settings.%s` in setup(). Change it there"):format(words, name)
  elseif vim.env[variable] then
    local advice = "The %s comes from $%s. Change it, such as with :let, run :Stepstack restart"
    return advice:format(words, variable)
  end
end

--- Returns whether the guided set-up can put a stopped run right.
function M.can_fix(run)
  return run.fix ~= nil and SETTINGS[run.fix.kind] ~= nil and not overridden(run.fix.kind)
end

--- Returns how to put a stopped run right, or nil if no setting would.
function M.advice(run)
  local kind = run.fix and run.fix.kind
  if M.can_fix(run) then
    return (":Stepstack setup changes the %s, and offers to resume."):format(SETTINGS[kind][2])
  end
  return SETTINGS[kind] and overridden(kind) .. ", and resume." or OTHER_ADVICE[kind]
end

--- Returns the words for a command's error. One that a setting would fix names Neovim's way to it.
function M.explain(failure)
  local fix = vim.tbl_get(failure, "data", "fix")
  if not (fix and SETTINGS[fix.kind]) then
    return failure.message
  end
  return ("%s %s."):format(fix.cause, overridden(fix.kind) or "Run :Stepstack setup")
end

local function finished(stopped)
  local messages = require("stepstack.ui.messages")
  local warning = vim.iter(vim.spairs(SETTINGS)):map(overridden):next()
  if warning then
    return messages.refuse(("The set-up is stored, but is not all in use. %s."):format(warning))
  elseif not stopped then
    return messages.tell("The model is set up. Try :Stepstack chat")
  end
  local question =
    { text = "The model is set up. Resume the run?", choices = { "Resume", "Not now" } }
  messages.prompt(question, function(answer)
    if answer == "Resume" then
      require("stepstack.commands").act("resume", stopped)
    end
  end)
end

--- Runs `stepstack setup` in a terminal window. The key goes to that program, never to a buffer.
---@param stopped? table A run to offer to resume afterwards.
function M.open(stopped)
  if not require("stepstack.lsp.client").require_program() then
    return
  end
  local origin = vim.api.nvim_get_current_win()
  vim.cmd("botright new")
  local buffer = vim.api.nvim_get_current_buf()
  vim.wo[0][0].winbar = " Stepstack: set up the model"
  vim.fn.jobstart(config.program("setup"), {
    term = true,
    on_exit = vim.schedule_wrap(function(_, status)
      if status == 0 then
        pcall(vim.api.nvim_buf_delete, buffer, { force = true })
        vim.fn.win_gotoid(origin)
        finished(stopped)
      end
    end),
  })
  vim.cmd.startinsert()
end

return M
