-- :Stepstack and its sub-commands.
local client = require("stepstack.lsp.client")
local messages = require("stepstack.ui.messages")
local places = require("stepstack.places")
local review = require("stepstack.ui.review")
local runs = require("stepstack.runs")
local targets = require("stepstack.choose_run")

local PROMPTS = {
  run = "What should change?",
  plan = "What should be planned?",
  script = "What should the script do?",
  revise = "What should be different?",
}

local M = {}

--- Returns the file and lines that a request is about, or else the working directory.
local function place(call)
  return places.of_window(0, call.range > 0 and { call.line1, call.line2 } or nil)
end

local function with_words(words, question, use)
  if words and words ~= "" then
    return use(words)
  end
  messages.prompt(question, function(answer)
    if answer and vim.trim(answer) ~= "" then
      use(answer)
    end
  end)
end

local function send(command, run, more, on_result)
  local argument = { run = run.run, uri = vim.uri_from_fname(run.root) }
  client.execute(command, vim.tbl_extend("force", argument, more or {}), on_result)
end

--- The sub-commands that act on one run. Each takes the run and `{ words, bang, path, part }`,
--- where a `part` has the `paths` or the `hunks` to accept or reject.
local actions = {}

for _, command in ipairs({ "resume", "step", "commit", "undo", "show" }) do
  actions[command] = function(run)
    send(command, run)
  end
end

function actions.reject(run, given)
  send("reject", run, given.part)
end

function actions.cancel(run)
  send("cancel", run, {}, function(result)
    if result.run ~= run.run then
      messages.tell("Nothing is running.")
    end
  end)
end

function actions.accept(run, given)
  local verified = vim.list_contains({ "passed", "untested", "partial" }, run.verdict)
  -- The server checks a part, and what is left after one, before it delivers them.
  local is_checked_first = given.part or run.waiting_for == "review"
  if runs.has_proposal(run) and not given.bang then
    if not (verified or is_checked_first) then
      return messages.refuse(
        "This has not passed the checks. `:Stepstack! accept` takes it anyway."
      )
    elseif #run.approvals > 0 then
      local approvals = table.concat(run.approvals, "\n")
      return messages.refuse(approvals .. "\n`:Stepstack! accept` approves this.")
    end
  end
  local unverified = given.bang == true and not verified
  send("accept", run, vim.tbl_extend("force", { unverified = unverified }, given.part or {}))
end

function actions.answer(run, given)
  if not run.question then
    return messages.refuse("No question is waiting.")
  end
  with_words(given.words, run.question, function(value)
    send("answer", run, { value = value })
  end)
end

function actions.revise(run, given)
  with_words(given.words, { text = PROMPTS.revise }, function(request)
    send("revise", run, { request = request }, review.close)
  end)
end

function actions.review(run, given)
  local function open(status)
    if #status.changes == 0 then
      return messages.refuse("This run has no change to show.")
    end
    review.open(status, given.path)
  end
  -- Opening at once keeps the next keys out of the file. Only earlier runs come without texts.
  if #run.changes > 0 then
    open(run)
  else
    send("status", run, {}, open)
  end
end

--- Saves the files, and runs the commands that install what a delivered change needs.
function actions.install(run)
  local command = table.concat(run.setup_commands, " && ")
  if command == "" or #run.changed == 0 then
    return messages.refuse("This run has delivered nothing that needs an install.")
  end
  local question = { text = "Save all files and run " .. command, choices = { "Run", "Cancel" } }
  messages.prompt(question, function(answer)
    if answer == "Run" then
      vim.cmd("silent! wall")
      vim.cmd("botright new")
      vim.fn.jobstart(command, { term = true, cwd = run.root })
    end
  end)
end

function actions.fix(run)
  local setup = require("stepstack.setup")
  if run.fix and not setup.can_fix(run) then
    return messages.refuse(setup.advice(run))
  end
  setup.open(run.fix and run.resumable and run or nil)
end

function actions.findings(run)
  if #run.findings == 0 then
    return messages.tell("No findings.")
  end
  require("stepstack.ui.quickfix").fill(run)
  vim.cmd("botright copen")
end

function M.act(action, run, given)
  client.when_ready(function()
    local problem
    if not run then
      run, problem = targets.choose(action)
    end
    if not run then
      return messages.refuse(problem)
    end
    actions[action](run, given or {})
  end)
end

--- The sub-commands that need no run. Each takes the user command's call and the words after it.
local starters = {
  restart = client.restart,
  stack = function()
    require("stepstack.ui.stack").toggle()
  end,
  check = function(call)
    client.execute("check", { uri = place(call).uri })
  end,
  history = function(call)
    require("stepstack.chat").pick_earlier(place(call))
  end,
}

for _, mode in ipairs({ "chat", "ask" }) do
  starters[mode] = function(call, words)
    local lines = call.range > 0 and { call.line1, call.line2 } or nil
    require("stepstack.chat").open({ mode = mode, words = words, lines = lines, new = call.bang })
  end
end

--- Sets up the model. After a delivery that needs packages, it also offers to install those.
function starters.setup(call, words)
  local latest = runs.all[1]
  if words ~= "" then
    return M.dispatch(vim.tbl_extend("force", call, { args = "install " .. words }))
  elseif not (latest and runs.needs_install(latest)) then
    return require("stepstack.setup").open(latest and latest.fix and latest.resumable and latest)
  end
  local choices = { "The packages that the last change needs", "The model" }
  messages.prompt({ text = "What should be set up?", choices = choices }, function(choice)
    if choice then
      M.act(choice == choices[1] and "install" or "fix", latest)
    end
  end)
end

for _, command in ipairs({ "run", "plan", "script" }) do
  starters[command] = function(call, words)
    local argument = place(call)
    with_words(words, { text = PROMPTS[command] }, function(request)
      argument.request = request
      client.execute(command, argument)
    end)
  end
end

local function takes_words(name)
  return name == "revise" or name == "answer"
end

function M.dispatch(call)
  local name, words = vim.trim(call.args):match("^(%S*)%s*(.*)$")
  if name == "" then
    name = call.range > 0 and "run" or "stack"
  end
  if starters[name] then
    starters[name](call, words)
  elseif not actions[name] then
    messages.refuse(("There is no `%s`. A request starts with :Stepstack run."):format(name))
  elseif words == "" or takes_words(name) then
    M.act(name, nil, { words = words, bang = call.bang })
  else
    client.execute("status", { run = words, uri = place(call).uri }, function(run)
      M.act(name, run, { bang = call.bang })
    end)
  end
end

local function candidates(name, lead)
  if not name then
    local names = vim.list_extend(vim.tbl_keys(starters), vim.tbl_keys(actions))
    table.sort(names)
    return names
  elseif name == "answer" then
    return vim.tbl_get(targets.choose(name) or {}, "question", "choices") or {}
  elseif PROMPTS[name] or name == "chat" or name == "ask" then
    local sign, start = lead:match("^(@?)(.*)")
    return vim.tbl_map(function(path)
      return sign .. path
    end, vim.fn.getcompletion(start, "file"))
  end
  return actions[name] and runs.ids() or {}
end

---@param line string The command line up to the cursor.
function M.complete(lead, line)
  return vim.tbl_filter(function(candidate)
    return vim.startswith(candidate, lead)
  end, candidates(line:match("St%a*!?%s+(%S+)%s"), lead))
end

return M
