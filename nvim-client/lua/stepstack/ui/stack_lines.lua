-- Renders a run as the lines of the stack window.
local Lines = require("stepstack.ui.lines")
local format = require("stepstack.ui.format")

return function(run)
  local lines = Lines.new()
  lines:add(run.status, run.request, { highlight = "Title" })
  -- A first step that repeats the request is already the title.
  local repeated = run.steps[1] and run.steps[1].text == run.request
  lines:steps(vim.list_slice(run.steps, repeated and 2 or 1))
  lines:gap()
  lines:add("none", format.describe_progress(run), { highlight = Lines.colour(run.status) })
  lines:add(
    "none",
    run.question and run.question.text or run.status ~= "running" and run.reason or ""
  )
  for number, choice in ipairs(run.question and run.question.choices or {}) do
    lines:add("none", number .. ". " .. choice)
  end
  lines:add("none", run.answer)
  for _, note in ipairs(run.notes) do
    lines:note(note)
  end
  lines:gap()
  lines:advice(run)
  lines:findings(run.findings)
  for _, path in ipairs(#run.proposed > 0 and run.proposed or run.changed) do
    lines:add("file", path, { path = path })
  end
  lines:gap()
  lines:note(format.describe_cost(run))
  lines:actions(run)
  return lines
end
