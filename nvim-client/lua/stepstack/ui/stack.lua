-- The stack window: a side split that follows the active run, or else the latest.
local buffers = require("stepstack.ui.buffers")
local config = require("stepstack.config")
local keys = require("stepstack.ui.keys")
local runs = require("stepstack.runs")
local stack_lines = require("stepstack.ui.stack_lines")

local M = {}

local buffer
local lines = {}

local function shown_run()
  return vim.iter(runs.all):find(runs.is_running) or runs.all[1]
end

local function render()
  if vim.api.nvim_buf_is_loaded(buffer) then
    local run = shown_run()
    lines = run and stack_lines(run) or { { text = "No runs yet. Try :Stepstack run" } }
    buffers.draw(buffer, lines)
  end
end

local function follow()
  local line, run = lines[vim.fn.line(".")], shown_run()
  if line.path then
    require("stepstack.commands").act("review", run, { path = line.path })
  elseif line.finding then
    require("stepstack.ui.quickfix").fill(run)
    for number, finding in ipairs(run.findings) do
      if finding == line.finding then
        vim.cmd.wincmd("p")
        vim.cmd.cc({ count = number })
      end
    end
  end
end

local function window()
  local found = buffer and vim.fn.bufwinid(buffer) or -1
  return found ~= -1 and found or nil
end

function M.close()
  -- The last window cannot be closed.
  return window() and pcall(vim.api.nvim_win_close, window(), true)
end

local function create_buffer()
  buffer = buffers.scratch_buffer("stack")
  keys.map(buffer, "<CR>", "Open the finding or the file's diff", follow)
  keys.map_actions(buffer, shown_run)
  keys.map(buffer, "q", "Close the stack", M.close)
  runs.watch("stack", render)
  vim.bo[buffer].filetype = "stepstack"
end

--- Opens the window without entering it.
function M.open()
  if window() or vim.fn.getcmdwintype() ~= "" then
    return
  end
  if not (buffer and vim.api.nvim_buf_is_loaded(buffer)) then
    create_buffer()
  end
  local width = math.min(config.options.stack_width, math.floor(vim.o.columns / 2))
  buffers.open_panel(buffer, { split = "right", win = -1, width = width }, { winfixwidth = true })
  render()
end

function M.toggle()
  if not M.close() then
    M.open()
  end
end

return M
