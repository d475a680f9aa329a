-- The stack window: a side split that follows the active run, or else the latest.
local config = require("stepstack.config")
local buffers = require("stepstack.ui.buffers")
local runs = require("stepstack.runs")
local stack_lines = require("stepstack.ui.stack_lines")

local WINDOW_OPTIONS = {
  number = false,
  relativenumber = false,
  list = false,
  spell = false,
  diff = false,
  scrollbind = false,
  cursorbind = false,
  signcolumn = "no",
  foldcolumn = "0",
  colorcolumn = "",
  wrap = true,
  linebreak = true,
  breakindent = true,
  breakindentopt = "list:-1",
  fillchars = "eob: ",
  statusline = " Stepstack",
  winfixwidth = true,
  winfixbuf = true,
}
local namespace = vim.api.nvim_create_namespace("stepstack.stack")

local M = {}

local buffer
local lines = {}

local function shown_run()
  return runs.all[1]
    and (
      vim.iter(runs.all):find(function(run)
        return run.status == "running"
      end) or runs.all[1]
    )
end

local function render()
  local run = shown_run()
  lines = run and stack_lines(run) or { { text = "No runs yet. Try :Stepstack run" } }
  local function prefix(line)
    return line.mark and ("  "):rep(line.depth or 0) .. line.mark[1] .. " " or ""
  end
  buffers.set_lines(
    buffer,
    vim.tbl_map(function(line)
      return prefix(line) .. line.text
    end, lines)
  )
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  for number, line in ipairs(lines) do
    local row, edge = number - 1, #prefix(line)
    if line.mark then
      local sign = { end_col = edge, hl_group = line.mark[2] }
      local words = { end_col = edge + #line.text, hl_group = line.highlight }
      vim.api.nvim_buf_set_extmark(buffer, namespace, row, 0, sign)
      vim.api.nvim_buf_set_extmark(buffer, namespace, row, edge, words)
    end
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

local function close()
  -- The last window cannot be closed.
  return window() and pcall(vim.api.nvim_win_close, window(), true)
end

local function create_buffer()
  buffer = buffers.scratch_buffer("stack")
  buffers.map_actions(buffer, shown_run)
  buffers.map(buffer, "<CR>", "Stepstack: open the finding or the file's diff", follow)
  buffers.map(buffer, "q", "Stepstack: close the stack", close)
  local group = vim.api.nvim_create_augroup("stepstack.stack", {})
  vim.api.nvim_create_autocmd("User", {
    group = group,
    pattern = "StepstackChanged",
    callback = function()
      if vim.api.nvim_buf_is_loaded(buffer) then
        render()
      end
    end,
  })
  -- :quit in the last file's window should not leave the user in the stack.
  vim.api.nvim_create_autocmd("QuitPre", {
    group = group,
    callback = function()
      local splits = vim.tbl_filter(function(each)
        return vim.api.nvim_win_get_config(each).relative == ""
      end, vim.api.nvim_tabpage_list_wins(0))
      if #splits == 2 and vim.api.nvim_get_current_buf() ~= buffer then
        close()
      end
    end,
  })
  vim.bo[buffer].filetype = "stepstack"
  -- Wrapped lines hang below the text, not below the sign.
  vim.bo[buffer].formatlistpat = [[^\s*[^[:alnum:] ] \|^[EWI ] ]]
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
  local opened = vim.api.nvim_open_win(buffer, false, { split = "right", win = -1, width = width })
  for name, value in pairs(WINDOW_OPTIONS) do
    vim.wo[opened][0][name] = value
  end
  render()
end

function M.toggle()
  if not close() then
    M.open()
  end
end

return M
