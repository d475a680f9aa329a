-- Renders a run as the lines of the stack window.
local buffers = require("stepstack.ui.buffers")
local runs = require("stepstack.runs")
local format = require("stepstack.ui.format")

local MARKS = {
  pending = { "○", "Comment" },
  running = { "●", "DiagnosticInfo" },
  waiting = { "◆", "DiagnosticWarn" },
  done = { "✓", "DiagnosticOk" },
  failed = { "✗", "DiagnosticError" },
  cancelled = { "–", "Comment" },
  error = { "E", "DiagnosticError" },
  warning = { "W", "DiagnosticWarn" },
  info = { "I", "DiagnosticInfo" },
  file = { "±", "Changed" },
  none = { " ", "Normal" },
}

local function next_actions(run)
  if run.question then
    return { "answer", "cancel" }
  elseif run.status == "running" then
    return { "cancel" }
  elseif runs.is_paused(run) then
    return { "step", "resume", "reject" }
  elseif run.waiting_for == "review" or run.stop_code == "approval" then
    return { "review", "accept", "revise", "reject" }
  elseif run.resumable then
    return runs.has_proposal(run) and { "resume", "review", "reject" } or { "resume" }
  end
  return #run.changed > 0 and not run.undone and { "review", "revise", "undo" } or {}
end

--- Each line has `text`, and may have `mark` (a sign and its highlight), `depth`, `highlight`,
--- and the `finding` or `path` that <CR> opens.
return function(run)
  local lines = {}
  local function add(mark, text, line)
    for part in vim.gsplit(text, "\n", { trimempty = true }) do
      table.insert(lines, vim.tbl_extend("force", line or {}, { mark = MARKS[mark], text = part }))
      mark = "none"
    end
  end
  local function gap()
    if #lines > 0 and lines[#lines].text ~= "" then
      table.insert(lines, { text = "" })
    end
  end

  add(run.status, run.request, { highlight = "Title" })
  -- A first step that repeats the request is already the title.
  local skipped = run.steps[1] and run.steps[1].text == run.request and 1 or 0
  for step in vim.iter(run.steps):skip(skipped) do
    local highlight = step.state == "pending" and "Comment" or nil
    local depth = step.depth - run.steps[1].depth + 1 - skipped
    add(step.state, step.text, { depth = depth, highlight = highlight })
  end
  gap()
  add("none", format.describe_state(run), { highlight = MARKS[run.status][2] })
  add("none", run.question and run.question.text or run.status ~= "running" and run.reason or "")
  for number, choice in ipairs(run.question and run.question.choices or {}) do
    add("none", number .. ". " .. choice)
  end
  add("none", run.answer)
  for _, note in ipairs(run.notes) do
    add("none", note, { highlight = "Comment" })
  end
  gap()
  for _, approval in ipairs(run.approvals) do
    add("warning", approval)
  end
  for _, finding in ipairs(run.findings) do
    local line = finding.line > 0 and ":" .. finding.line or ""
    local place = finding.path ~= "" and finding.path .. line .. " " or ""
    add(finding.severity, place .. finding.message, { finding = finding })
  end
  for _, path in ipairs(#run.proposed > 0 and run.proposed or run.changed) do
    add("file", path, { path = path })
  end
  gap()
  add("none", run.calls > 0 and format.describe_cost(run) or "", { highlight = "Comment" })
  add("none", buffers.hints(next_actions(run)), { highlight = "Comment" })
  return lines
end
