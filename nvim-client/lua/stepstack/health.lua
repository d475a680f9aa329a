local client = require("stepstack.lsp.client")
local config = require("stepstack.config")

local DOCTOR_TIMEOUT_MS = 30000
local REPORTERS = { ok = "ok", warning = "warn", error = "error" }

local M = {}

--- Returns our settings as environment variables, as `stepstack doctor` reads no editor settings.
local function doctor_environment()
  local environment = {}
  for _, name in ipairs({
    "base_url",
    "model",
    "api_key",
    "api_key_env",
    "context_tokens",
    "python",
  }) do
    environment["STEPSTACK_" .. name:upper()] = config.options.settings[name]
  end
  return environment
end

local function run_doctor()
  local command = config.program("doctor", "--json")
  local result =
    vim.system(command, { text = true, env = doctor_environment() }):wait(DOCTOR_TIMEOUT_MS)
  local parsed, report = pcall(vim.json.decode, result.stdout or "")
  if not (parsed and type(report) == "table" and report.notes) then
    return vim.health.error(
      "`stepstack doctor` gave no report.",
      result.stderr ~= "" and result.stderr or result.stdout
    )
  end
  for _, note in ipairs(report.notes) do
    local advice = { note.cure ~= "" and note.cure or nil }
    if note.topic == "model" or note.topic == "endpoint" then
      table.insert(advice, 1, ":Stepstack setup chooses a provider, a key and a model.")
    end
    vim.health[REPORTERS[note.state]](note.topic .. ": " .. note.found, advice)
  end
end

local function check_chat()
  if vim.treesitter.language.add("markdown") and vim.treesitter.language.add("markdown_inline") then
    vim.health.ok("The Markdown parsers are installed.")
  else
    vim.health.warn("Answers are shown as plain text.", "Install Neovim's Markdown parsers.")
  end
  if not vim.g.syntax_on then
    vim.health.info("With :syntax off, code is coloured only in languages that have a parser.")
  end
  if vim.fn.executable("git") == 0 then
    vim.health.info("Without git, `@` also completes files that the project ignores.")
  end
end

function M.check()
  vim.health.start("Server")
  local program = config.options.cmd[1]
  if not client.is_installed() then
    return vim.health.error(("`%s` was not found."):format(program), {
      "Install it with `pipx install .` in a clone of the Stepstack repository.",
      "Or give its path: require('stepstack').setup({ cmd = { '/path/to/stepstack', 'lsp' } })",
    })
  end
  vim.health.ok("Program: " .. vim.fn.exepath(program))
  if client.get() then
    vim.health.ok("It is running.")
  else
    vim.health.info("It starts with a file of a project, or with the first :Stepstack command.")
  end
  vim.health.info("Log: " .. vim.lsp.log.get_filename())
  if #vim.lsp.get_clients({ name = "stepstack" }) > (client.get() and 1 or 0) then
    vim.health.warn(
      "A second Stepstack server is running.",
      "Remove vim.lsp.enable('stepstack'): the plugin starts its own."
    )
  end

  vim.health.start("Chat")
  check_chat()

  vim.health.start("Project: " .. vim.fn.getcwd())
  run_doctor()
end

return M
