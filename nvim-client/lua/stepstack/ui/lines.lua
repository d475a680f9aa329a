-- Builds the lines that the stack window, the chat and the review show.
--
-- A line has `text`, and may have a `mark` (a sign and its highlight), a `depth`, a `highlight`,
-- `spans` (each a start, an end and a highlight), and the `finding`, `path` or `choice` that <CR>
-- acts on. What a line means is never read from its text, which may be a model's.
local format = require("stepstack.ui.format")
local keys = require("stepstack.ui.keys")
local runs = require("stepstack.runs")

local MARKS = {
  pending = { "○", "StepstackMuted" },
  running = { "●", "StepstackRunning" },
  waiting = { "◆", "StepstackWaiting" },
  done = { "✓", "StepstackDone" },
  failed = { "✗", "StepstackFailed" },
  cancelled = { "–", "StepstackMuted" },
  error = { "E", "DiagnosticError" },
  warning = { "W", "DiagnosticWarn" },
  info = { "I", "DiagnosticInfo" },
  file = { "±", "StepstackHunk" },
  note = { "·", "StepstackMuted" },
  user = { "▌", "StepstackUserBar", repeats = true },
  output = { "│", "StepstackMuted", repeats = true },
  none = { " ", "Normal" },
}

local Lines = {}
Lines.__index = Lines

function Lines.new()
  return setmetatable({}, Lines)
end

function Lines.colour(mark)
  return (MARKS[mark] or MARKS.none)[2]
end

--- Adds a text of any number of lines, each with the given fields.
function Lines:add(mark, text, fields)
  mark = MARKS[mark] or MARKS.none
  for part in vim.gsplit(format.plain(text or ""), "\n", { plain = true, trimempty = true }) do
    local line = { mark = mark, text = part }
    for name, value in pairs(fields or {}) do
      line[name] = value
    end
    table.insert(self, line)
    mark = mark.repeats and mark or MARKS.none
  end
end

function Lines:note(text)
  self:add("none", text, { highlight = "StepstackMuted" })
end

function Lines:gap()
  if #self > 0 and self[#self].text ~= "" then
    table.insert(self, { text = "" })
  end
end

function Lines:steps(steps)
  for _, step in ipairs(steps) do
    local highlight = step.state == "pending" and "StepstackMuted" or nil
    self:add(
      step.state,
      step.text,
      { depth = step.depth - steps[1].depth + 1, highlight = highlight }
    )
  end
end

function Lines:findings(findings, depth)
  for _, finding in ipairs(findings) do
    local line = finding.line > 0 and ":" .. finding.line or ""
    local place = finding.path ~= "" and finding.path .. line .. " " or ""
    self:add(finding.severity, place .. finding.message, { finding = finding, depth = depth })
  end
end

--- Adds one line of keys, from pairs of a key and what it does.
function Lines:keys(hints)
  local text, spans = "", {}
  for _, hint in ipairs(hints) do
    text = text == "" and "" or text .. "  "
    table.insert(spans, { #text, #text + #hint[1], "StepstackKey" })
    text = text .. hint[1] .. " " .. hint[2]
  end
  self:add("none", text, { highlight = "StepstackMuted", spans = spans })
end

--- Adds what the user has to know or do about a run as it stands now.
function Lines:advice(run)
  for _, approval in ipairs(runs.has_proposal(run) and run.approvals or {}) do
    self:add("warning", approval)
  end
  self:add("warning", format.describe_unsaved(run))
  self:add("info", require("stepstack.setup").advice(run))
end

function Lines:actions(run)
  self:keys(keys.hints(run))
end

return Lines
