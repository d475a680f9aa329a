-- Starts and talks to the one server of the session. Each project is a workspace folder of it.
local config = require("stepstack.config")
local diagnostics = require("stepstack.lsp.diagnostics")
local handlers = require("stepstack.lsp.handlers")
local messages = require("stepstack.ui.messages")
local runs = require("stepstack.runs")

local M = {}

local client_id
--- Work that waits for the server to start; nil once it has.
local waiting
--- After a crash, only a command starts the server again.
local crashed = false

function M.get()
  local client = client_id and vim.lsp.get_client_by_id(client_id)
  return client and not client:is_stopped() and client or nil
end

function M.is_file(buffer)
  if not vim.api.nvim_buf_is_loaded(buffer) or vim.bo[buffer].buftype ~= "" then
    return false
  end
  local name = vim.api.nvim_buf_get_name(buffer)
  return name ~= ""
    and not name:find("^%a[%w+.-]+://")
    and not name:find("[/\\]%.git[/\\]")
    and vim.fn.isdirectory(name) == 0
end

local function unless_too_wide(folder)
  local home = vim.fs.normalize(vim.uv.os_homedir() or "")
  return folder and folder ~= home and vim.fs.dirname(folder) ~= folder and folder or nil
end

local function marked_root(path)
  for _, marker in ipairs(config.options.root_markers) do
    local root = unless_too_wide(vim.fs.root(path, marker))
    if root then
      return root
    end
  end
end

--- Returns a path's project: found by its markers, or else the working directory if that holds it.
function M.root(path)
  local cwd = vim.fs.normalize(vim.fn.getcwd())
  return marked_root(path) or (vim.fs.relpath(cwd, path) and unless_too_wide(cwd)) or nil
end

local function add_folder(client, root)
  client.workspace_folders = client.workspace_folders or {}
  local known = vim.iter(client.workspace_folders):any(function(folder)
    return folder.name == root
  end)
  if root and not known then
    local folder = { uri = vim.uri_from_fname(root), name = root }
    table.insert(client.workspace_folders, folder)
    local event = { added = { folder }, removed = {} }
    client:notify("workspace/didChangeWorkspaceFolders", { event = event })
  end
end

local function attach(client, buffer)
  if M.is_file(buffer) and not vim.lsp.buf_is_attached(buffer, client.id) then
    add_folder(client, M.root(vim.api.nvim_buf_get_name(buffer)))
    vim.lsp.buf_attach_client(buffer, client.id)
  end
end

local function request(client, command, argument, on_reply)
  local params = { command = "stepstack." .. command, arguments = { argument } }
  -- With no buffer given, Neovim first sends the pending changes of every buffer.
  client:request("workspace/executeCommand", params, function(failure, result)
    on_reply(failure, handlers.without_nulls(result))
  end)
end

local function announce(event)
  vim.api.nvim_exec_autocmds("User", { pattern = event, modeline = false })
end

local function on_init(client)
  for _, buffer in ipairs(vim.api.nvim_list_bufs()) do
    attach(client, buffer)
  end
  diagnostics.forward_to(client)
  request(client, "runs", vim.empty_dict(), function(_, history)
    runs.add_earlier(history or {})
    local queued = waiting or {}
    waiting = nil
    announce("StepstackServerStarted")
    for _, work in ipairs(queued) do
      work(client)
    end
  end)
end

local function on_exit(status, signal, id)
  if id ~= client_id or vim.v.exiting ~= vim.NIL then
    return
  end
  client_id, waiting, crashed = nil, nil, true
  announce("StepstackServerStopped")
  runs.reset({})
  if status ~= 0 or signal ~= 0 then
    messages.tell("The server stopped. The next :Stepstack command starts it again.", true)
  end
end

local function start(root)
  waiting, crashed = {}, false
  client_id = vim.lsp.start({
    name = "stepstack",
    cmd = config.options.cmd,
    root_dir = root,
    init_options = config.for_server(),
    -- Columns are then Neovim's own byte offsets.
    capabilities = { general = { positionEncodings = { "utf-8" } } },
    handlers = handlers.create(attach),
    commands = { ["stepstack.show"] = handlers.show_action },
    on_init = vim.schedule_wrap(on_init),
    on_exit = vim.schedule_wrap(on_exit),
    on_attach = config.options.code_lens and require("stepstack.lsp.lenses").show or nil,
  }, {
    attach = false,
    reuse_client = function()
      return false
    end,
  })
end

function M.is_installed()
  return vim.fn.executable(config.options.cmd[1]) == 1
end

--- Returns whether the program is installed, and says so if it is not.
function M.require_program()
  if not M.is_installed() then
    messages.refuse(
      ("`%s` was not found. See :checkhealth stepstack."):format(config.options.cmd[1])
    )
  end
  return M.is_installed()
end

--- Attaches a buffer. The server starts by itself only for a file of a project.
function M.attach_buffer(buffer)
  local client = M.get()
  if client then
    return client.initialized and attach(client, buffer)
  end
  if config.options.autostart and not crashed and M.is_file(buffer) then
    local root = marked_root(vim.api.nvim_buf_get_name(buffer))
    if root and M.is_installed() then
      start(root)
    end
  end
end

--- Calls `work` with the client once the server runs and its earlier runs are known.
function M.when_ready(work)
  if not M.get() then
    if not M.require_program() then
      return
    end
    start(M.root(M.is_file(0) and vim.api.nvim_buf_get_name(0) or vim.fn.getcwd()))
  end
  if waiting then
    table.insert(waiting, work)
  else
    work(M.get())
  end
end

---@param on_failure? fun() Called after the failure has been shown.
function M.execute(command, argument, on_result, on_failure)
  M.when_ready(function(client)
    local path = vim.uri_to_fname(argument.uri)
    if not argument.run then
      add_folder(client, M.root(path))
    end
    diagnostics.flush()
    request(client, command, argument, function(failure, result)
      if failure then
        messages.refuse(require("stepstack.setup").explain(failure))
      end
      local callback = failure and on_failure or not failure and on_result
      if callback then
        callback(result)
      end
    end)
  end)
end

function M.configure()
  if M.get() then
    M.when_ready(function(client)
      local settings = { stepstack = config.for_server() }
      client:notify("workspace/didChangeConfiguration", { settings = settings })
    end)
  end
end

function M.restart()
  local old = M.get()
  client_id = nil
  if old then
    old:stop()
    -- Until it has gone, it holds the lock on its runs.
    vim.wait(5000, function()
      return vim.lsp.get_client_by_id(old.id) == nil
    end)
  end
  announce("StepstackServerStopped")
  runs.reset({})
  M.when_ready(function()
    messages.tell("The server has restarted.")
  end)
end

return M
