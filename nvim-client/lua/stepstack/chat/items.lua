-- Renders each item of a transcript as lines.
local Lines = require("stepstack.ui.lines")
local format = require("stepstack.ui.format")

local LIVE_OUTPUT_LINES = 10
local FINDINGS_SHOWN = 10
local DIFF_COLOURS = { ["+"] = "StepstackAdded", ["-"] = "StepstackRemoved" }
local CHECK_MARKS = { passed = "done", failed = "failed" }

--- A renderer adds an item's lines, and may set these fields beside them:
--- `markdown`; `fold` ("open" or "closed"); `compact`, for rows that stand together without a gap.
local renderers = {}

function renderers.user(lines, item)
  lines:add("user", item.text, { highlight = "StepstackUser" })
  lines:add("user", table.concat(item.attachments or {}, " · "), { highlight = "StepstackMuted" })
end

function renderers.text(lines, item)
  if not item.reasoning then
    lines.markdown = true
    return lines:add("none", item.text)
  end
  lines.fold, lines.compact = "closed", true
  lines:add("note", "Thinking: " .. format.shorten(item.text, 48), { highlight = "StepstackMuted" })
  lines:add("output", item.text, { highlight = "StepstackMuted" })
end

local function add_prefixed(lines, prefix, text, highlight)
  local prefixed = prefix .. text:gsub("\n$", ""):gsub("\n", "\n" .. prefix)
  lines:add("output", text ~= "" and prefixed or "", { highlight = highlight })
end

--- Adds the arguments of a tool call that its label does not already show.
local function add_arguments(lines, item)
  local parsed, arguments = pcall(vim.json.decode, item.arguments or "")
  if not (parsed and type(arguments) == "table") then
    return lines:add("output", item.arguments, { highlight = "StepstackMuted" })
  elseif type(arguments.old) == "string" and type(arguments.new) == "string" then
    add_prefixed(lines, "-", arguments.old, "StepstackRemoved")
    return add_prefixed(lines, "+", arguments.new, "StepstackAdded")
  end
  for name, value in vim.spairs(arguments) do
    value = type(value) == "string" and value or vim.json.encode(value)
    if not item.label:find(value, 1, true) then
      local separator = value:find("\n") and ":\n" or ": "
      lines:add("output", name .. separator .. value, { highlight = "StepstackMuted" })
    end
  end
end

function renderers.tool(lines, item)
  local running = item.state == "running"
  lines.fold, lines.compact = running and "open" or "closed", true
  local label = format.shorten(item.label, 200)
  local spans = { { 0, #label:match("%S*"), "StepstackTool" } }
  lines:add(item.state, label, { spans = spans, reference = item.path })
  local output = item.text or ""
  if running then
    local rows = vim.split(output:sub(-4000), "\n", { trimempty = true })
    output = table.concat(rows, "\n", math.max(1, #rows - LIVE_OUTPUT_LINES + 1))
  else
    add_arguments(lines, item)
  end
  local first = #lines + 1
  lines:add("output", output, { highlight = "StepstackMuted" })
  for number = first, item.name == "edit" and #lines or 0 do
    lines[number].highlight = DIFF_COLOURS[lines[number].text:sub(1, 1)] or "StepstackMuted"
  end
  if #lines > 1 and not running then
    lines[1].text = ("%s  %s"):format(label, format.count(#lines - 1, "line"))
    table.insert(spans, { #label, #lines[1].text, "StepstackMuted" })
  end
end

function renderers.steps(lines, item)
  lines:add("note", "Steps", { highlight = "StepstackMuted" })
  lines:steps(vim.tbl_filter(function(step)
    return step.parent ~= nil
  end, item.steps))
end

function renderers.checks(lines, item)
  lines.compact = true
  local text = item.text ~= "" and item.text or "Checks: " .. item.outcome
  lines:add(CHECK_MARKS[item.outcome] or "waiting", text)
  lines:findings(vim.list_slice(item.findings, 1, FINDINGS_SHOWN), 1)
  if #item.findings > FINDINGS_SHOWN then
    lines:note(("and %d more"):format(#item.findings - FINDINGS_SHOWN))
  end
end

function renderers.question(lines, item)
  if item.answer then
    lines:add("note", item.text)
    local answer = item.answer ~= "" and item.answer or "Not answered"
    return lines:add("user", answer, { highlight = "StepstackMuted" })
  end
  lines:add("waiting", item.text, { highlight = "StepstackWaiting" })
  for number, choice in ipairs(item.choices) do
    local text = ("%d. %s"):format(number, format.shorten(choice, 200))
    lines:add("none", text, { choice = choice, spans = { { 0, 2, "StepstackKey" } } })
  end
end

function renderers.notice(lines, item)
  lines.compact = true
  lines:add("note", item.text, { highlight = "StepstackMuted" })
end

local function add_file(lines, file)
  local path = format.shorten(file.path, 200)
  local added, removed = " +" .. file.added, " -" .. file.removed
  local text = path .. added .. removed
  local spans = {
    { 0, #path, "StepstackPath" },
    { #path, #path + #added, "StepstackAdded" },
    { #text - #removed, #text, "StepstackRemoved" },
  }
  lines:add("file", text, { path = file.path, spans = spans })
end

function renderers.outcome(lines, item)
  -- An answer needs no word on how it ended.
  if item.status ~= "done" or #item.files > 0 then
    lines:add(item.status, item.text, { highlight = Lines.colour(item.status) })
  end
  lines:add("none", item.evidence)
  for _, note in ipairs(item.notes or {}) do
    lines:add("warning", note)
  end
  for _, file in ipairs(item.files) do
    add_file(lines, file)
  end
  local cost = format.describe_cost(item)
  lines:note(cost and cost .. " · " .. format.duration(math.ceil(item.seconds)))
end

--- Returns an item's lines. A kind that a later server adds has none.
return function(item)
  local lines = Lines.new()
  if renderers[item.kind] then
    renderers[item.kind](lines, item)
    lines[1] = lines[1] or { text = "" }
  end
  return lines
end
