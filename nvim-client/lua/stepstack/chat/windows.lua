-- The chat's two windows: the transcript, and below it the message that is being written.
-- They have a buffer each, so that nothing that streams in can disturb the typing.
local buffers = require("stepstack.ui.buffers")
local client = require("stepstack.lsp.client")
local config = require("stepstack.config")
local transcript = require("stepstack.chat.transcript")

local INPUT_HEIGHT = { least = 4, most = 14 }
local TRANSCRIPT_OPTIONS = {
  statuscolumn = "%{%v:lua.require'stepstack.chat.transcript'.gutter()%}",
  foldmethod = "manual",
  foldenable = true,
  foldlevel = 0,
  foldminlines = 1,
  foldtext = "",
  winhighlight = "Folded:Normal",
  conceallevel = 2,
  concealcursor = "nc",
  smoothscroll = true,
  scrolloff = 0,
  winfixwidth = true,
}

--- `transcript` and `input` are the windows, while the chat is open.
local M = {}

--- It outlives the windows, so that closing them loses no draft.
local input_buffer
local last_file_window

function M.is_open()
  return M.input ~= nil
    and vim.api.nvim_win_is_valid(M.input)
    and vim.api.nvim_win_is_valid(M.transcript)
end

function M.is_here()
  return M.is_open() and vim.api.nvim_win_get_tabpage(M.input) == vim.api.nvim_get_current_tabpage()
end

local function shows_file(window)
  return client.is_file(vim.api.nvim_win_get_buf(window))
end

--- Returns the window of this tab page in which the user last looked at a file.
function M.file_window()
  local all = vim.tbl_filter(shows_file, vim.api.nvim_tabpage_list_wins(0))
  return vim.list_contains(all, last_file_window) and last_file_window or all[1]
end

function M.close()
  local closing = { M.input, M.transcript }
  M.input, M.transcript = nil, nil
  require("stepstack.chat.conversation").close()
  for _, window in ipairs(closing) do
    if vim.api.nvim_win_is_valid(window) and not pcall(vim.api.nvim_win_close, window, true) then
      -- The last window cannot be closed.
      vim.cmd.new()
      vim.api.nvim_win_close(window, true)
    end
  end
end

local function fit_input()
  if M.is_open() then
    local needed = vim.api.nvim_win_text_height(M.input, {}).all + 1
    local height = math.min(math.max(needed, INPUT_HEIGHT.least), INPUT_HEIGHT.most)
    if height > vim.api.nvim_win_get_height(M.input) or needed <= 2 then
      vim.api.nvim_win_set_height(M.input, height)
    end
  end
end

function M.draft()
  return vim.trim(table.concat(vim.api.nvim_buf_get_lines(input_buffer, 0, -1, false), "\n"))
end

function M.set_draft(text)
  vim.api.nvim_buf_set_lines(input_buffer, 0, -1, false, vim.split(text, "\n"))
  if M.is_open() then
    vim.api.nvim_win_set_cursor(M.input, { vim.api.nvim_buf_line_count(input_buffer), #text })
  end
  fit_input()
end

function M.start_typing()
  vim.api.nvim_set_current_win(M.input)
  vim.cmd("normal! G")
  vim.cmd.startinsert({ bang = true })
end

local function watch(on_file_change)
  local group = vim.api.nvim_create_augroup("stepstack.chat", {})
  local function on(events, options, callback)
    options.group, options.callback =
      group, function()
        if M.is_open() then
          callback()
        end
      end
    vim.api.nvim_create_autocmd(events, options)
  end
  local input = M.input
  on("WinClosed", { pattern = { tostring(M.input), tostring(M.transcript) } }, function()
    require("stepstack.chat.conversation").close()
    vim.schedule(function()
      if M.input == input then
        M.close()
      end
    end)
  end)
  on({ "WinScrolled", "TabEnter" }, {}, transcript.paint)
  on({ "TextChanged", "TextChangedI" }, { buffer = input_buffer }, fit_input)
  on("BufEnter", {}, function()
    if shows_file(0) then
      last_file_window = vim.api.nvim_get_current_win()
      on_file_change()
    end
  end)
end

--- Opens both windows, without entering them.
---@param prepare { transcript: fun(buffer), input: fun(buffer), on_file_change: fun() }
function M.open(prepare)
  M.close()
  require("stepstack.ui.stack").close()
  last_file_window = vim.api.nvim_get_current_win()
  if not (input_buffer and vim.api.nvim_buf_is_loaded(input_buffer)) then
    input_buffer = vim.fn.bufadd("stepstack://message")
    for name, value in pairs({ buftype = "nofile", swapfile = false, modeline = false }) do
      vim.bo[input_buffer][name] = value
    end
    vim.fn.bufload(input_buffer)
    vim.bo[input_buffer].bufhidden = "hide"
    vim.b[input_buffer].stepstack_chat = true
    prepare.input(input_buffer)
    vim.bo[input_buffer].filetype = "stepstack-input"
  end
  local buffer = transcript.create_buffer()
  vim.b[buffer].stepstack_chat = true
  prepare.transcript(buffer)
  local width = math.min(config.options.chat_width, math.floor(vim.o.columns / 2))
  local beside = { split = "right", win = -1, width = width }
  M.transcript = buffers.open_panel(buffer, beside, TRANSCRIPT_OPTIONS)
  local below = { split = "below", win = M.transcript, height = INPUT_HEIGHT.least }
  M.input = buffers.open_panel(input_buffer, below, {
    statuscolumn = "%#StepstackUserBar# ▌ ",
    winfixheight = true,
    conceallevel = 0,
  })
  vim.bo[buffer].filetype = "stepstack-chat"
  watch(prepare.on_file_change)
end

return M
