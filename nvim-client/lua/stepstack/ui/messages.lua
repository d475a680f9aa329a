local runs = require("stepstack.runs")
local format = require("stepstack.ui.format")

local PREFIX = "Stepstack: "

local M = {}

--- Shows why a command that the user has just given cannot be carried out.
function M.refuse(text)
  vim.notify(PREFIX .. format.plain(text), vim.log.levels.WARN)
end

--- Shows a one-line message that is safe while the user types.
--- A second line would raise the hit-enter prompt, which swallows a key, and the error level
--- would flush pending keys.
function M.tell(text, warning)
  if vim.fn.mode() == "c" then
    return vim.api.nvim_create_autocmd("CmdlineLeave", {
      once = true,
      callback = vim.schedule_wrap(function()
        M.tell(text, warning)
      end),
    })
  end
  vim.cmd.redraw()
  local line = format.shorten(PREFIX .. text, vim.v.echospace)
  vim.notify(line, warning and vim.log.levels.WARN or vim.log.levels.INFO)
end

local function next_command(run)
  if run.question then
    return ":Stepstack answer"
  elseif run.waiting_for == "review" then
    return ":Stepstack review"
  elseif runs.is_paused(run) then
    return ":Stepstack step, or resume"
  elseif runs.needs_install(run) then
    return ":Stepstack install installs its packages"
  elseif #runs.unsaved(run) > 0 then
    return format.count(#runs.unsaved(run), "file") .. " not on disk until :wall"
  elseif require("stepstack.setup").can_fix(run) then
    return ":Stepstack setup"
  elseif run.fix then
    return "see :Stepstack stack"
  elseif run.resumable then
    return run.status == "failed" and ":Stepstack resume, or revise HINT" or ":Stepstack resume"
  end
end

--- Says how a run ended or why it waits.
function M.announce(run)
  local text = run.question and run.question.text or run.answer ~= "" and run.answer or run.reason
  local command = next_command(run)
  if command then
    local room = vim.v.echospace - #PREFIX - #command - 3
    text = ("%s (%s)"):format(format.shorten(text, room), command)
  end
  M.tell(text, run.status == "failed")
end

--- Asks a question. This takes the keyboard, so call it only right after a command of the user.
function M.prompt(question, on_answer)
  local text = format.plain(question.text)
  if #(question.choices or {}) > 0 then
    vim.ui.select(question.choices, { prompt = text, format_item = format.plain }, on_answer)
  else
    vim.ui.input({ prompt = text .. " ", default = question.default }, on_answer)
  end
end

return M
