local runs = require("stepstack.runs")
local wording = require("stepstack.wording")

local M = {}

--- For the answer to something that the user has just asked for.
function M.refuse(text)
  vim.notify("Stepstack: " .. text, vim.log.levels.WARN)
end

--- For news that may come while the user types. A second line would raise the hit-enter prompt,
--- which swallows a key, and the error level would flush pending keys.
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
  local line = wording.shorten("Stepstack: " .. text, vim.v.echospace)
  vim.notify(line, warning and vim.log.levels.WARN or vim.log.levels.INFO)
end

--- Says how a run ended or why it waits. The next command comes first, as the end may be cut.
function M.announce(run)
  local text = run.answer ~= "" and run.answer or run.reason
  if run.question then
    text = "(:Stepstack answer) " .. run.question.text
  elseif run.waiting_for == "review" then
    text = "(:Stepstack review) " .. text
  elseif runs.is_paused(run) then
    text = "(:Stepstack step or resume) " .. text
  end
  M.tell(text, run.status == "failed")
end

--- Takes the keyboard, so it is only for a moment when the user has just asked for something.
function M.prompt(question, on_answer)
  if #(question.choices or {}) > 0 then
    vim.ui.select(question.choices, { prompt = question.text }, on_answer)
  else
    vim.ui.input({ prompt = question.text .. " ", default = question.default }, on_answer)
  end
end

return M
