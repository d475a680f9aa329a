-- Says which file and lines a request is about.
local client = require("stepstack.lsp.client")

local M = {}

--- Returns whole lines of a buffer as the `uri` and `range` of a request.
function M.of_lines(buffer, first, last)
  local text = vim.api.nvim_buf_get_lines(buffer, last - 1, last, false)[1] or ""
  return {
    uri = vim.uri_from_bufnr(buffer),
    range = {
      start = { line = first - 1, character = 0 },
      ["end"] = { line = last - 1, character = #text },
    },
  }
end

--- Returns a window's file with its cursor or `lines`. Without a file, it is the working directory.
---@param lines? [integer, integer]
function M.of_window(window, lines)
  local buffer = vim.api.nvim_win_get_buf(window)
  if not client.is_file(buffer) then
    return { uri = vim.uri_from_fname(vim.fn.getcwd()) }
  elseif lines then
    return M.of_lines(buffer, unpack(lines))
  end
  local line, column = unpack(vim.api.nvim_win_get_cursor(window))
  local cursor = { line = line - 1, character = column }
  return { uri = vim.uri_from_bufnr(buffer), range = { start = cursor, ["end"] = cursor } }
end

return M
