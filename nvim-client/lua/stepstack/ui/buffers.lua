-- Creates and fills the scratch buffers of the stack window, the chat and the review.
require("stepstack.ui.highlights")

local PANEL_OPTIONS = {
  number = false,
  relativenumber = false,
  list = false,
  spell = false,
  diff = false,
  scrollbind = false,
  cursorbind = false,
  cursorline = false,
  signcolumn = "no",
  foldcolumn = "0",
  statuscolumn = "",
  colorcolumn = "",
  winbar = "",
  wrap = true,
  linebreak = true,
  breakindent = true,
  breakindentopt = "list:-1",
  fillchars = "eob: ,fold: ",
  statusline = " Stepstack",
  winfixbuf = true,
}
local namespace = vim.api.nvim_create_namespace("stepstack.lines")

local M = {}

--- Returns a new buffer. Scratch buffers ignore modelines, so a model's text can set no option.
function M.scratch_buffer(name)
  local buffer = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_name(buffer, "stepstack://" .. name)
  vim.bo[buffer].bufhidden = "wipe"
  vim.bo[buffer].undolevels = -1
  return buffer
end

function M.set_lines(buffer, texts, first, last)
  vim.bo[buffer].modifiable = true
  vim.api.nvim_buf_set_lines(buffer, first or 0, last or -1, false, texts)
  vim.bo[buffer].modifiable = false
end

--- Returns what stands before a line's text: its indent and its mark.
function M.prefix(line)
  return line.mark and ("  "):rep(line.depth or 0) .. line.mark[1] .. " " or ""
end

--- Highlights a line whose text starts at the column `edge`, after its prefix.
function M.highlight(buffer, marks, row, line, edge)
  local function span(from, to, group)
    vim.api.nvim_buf_set_extmark(buffer, marks, row, from, { end_col = to, hl_group = group })
  end
  if edge > 0 then
    span(0, edge, line.mark[2])
  end
  if line.highlight then
    span(edge, edge + #line.text, line.highlight)
  end
  for _, each in ipairs(line.spans or {}) do
    span(edge + each[1], edge + each[2], each[3])
  end
end

--- Fills a buffer with lines from `stepstack.ui.lines`.
function M.draw(buffer, lines)
  local texts = {}
  for number, line in ipairs(lines) do
    texts[number] = M.prefix(line) .. line.text
  end
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  M.set_lines(buffer, texts)
  for number, line in ipairs(lines) do
    M.highlight(buffer, namespace, number - 1, line, #M.prefix(line))
  end
  -- Wrapped lines hang below the text, not below the mark.
  vim.bo[buffer].formatlistpat = [[^\s*[^[:alnum:] ] \|^[EWI ] ]]
end

local function is_panel(window)
  return vim.b[vim.api.nvim_win_get_buf(window)].stepstack_panel == true
end

--- :quit in the last file's window should not leave the user in our panels.
local function close_panels_with_last_file()
  local current = vim.api.nvim_get_current_win()
  local others = vim.tbl_filter(function(window)
    return window ~= current and vim.api.nvim_win_get_config(window).relative == ""
  end, vim.api.nvim_tabpage_list_wins(0))
  local is_split = vim.api.nvim_win_get_config(current).relative == ""
  if is_split and not is_panel(current) and vim.iter(others):all(is_panel) then
    for _, window in ipairs(others) do
      pcall(vim.api.nvim_win_close, window, true)
    end
  end
end

--- Opens a window that shows one of our buffers and nothing else, without entering it.
function M.open_panel(buffer, place, options)
  vim.b[buffer].stepstack_panel = true
  local window = vim.api.nvim_open_win(buffer, false, place)
  for name, value in pairs(vim.tbl_extend("force", PANEL_OPTIONS, options)) do
    vim.wo[window][0][name] = value
  end
  vim.api.nvim_create_autocmd("QuitPre", {
    group = vim.api.nvim_create_augroup("stepstack.panels", {}),
    callback = close_panels_with_last_file,
  })
  return window
end

return M
