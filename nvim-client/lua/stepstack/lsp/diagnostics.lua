-- Tells the server what other tools report, which LSP alone would hide from it.
local DELAY_MS = 300

local M = {}

local client
local stale = {}

local function to_lsp(diagnostic)
  return {
    range = {
      start = { line = diagnostic.lnum, character = diagnostic.col },
      ["end"] = { line = diagnostic.end_lnum, character = diagnostic.end_col },
    },
    severity = diagnostic.severity,
    message = diagnostic.message,
    source = diagnostic.source,
    code = diagnostic.code,
  }
end

--- Returns a buffer's errors and warnings as LSP diagnostics.
function M.of_buffer(buffer)
  local serious = { severity = { min = vim.diagnostic.severity.WARN } }
  return vim.tbl_map(to_lsp, vim.diagnostic.get(buffer, serious))
end

local function is_from_another_tool(diagnostic)
  return diagnostic.source ~= "stepstack"
end

function M.flush()
  for buffer in pairs(stale) do
    if vim.lsp.buf_is_attached(buffer, client.id) then
      client:notify("stepstack/diagnostics", {
        uri = vim.uri_from_bufnr(buffer),
        diagnostics = vim.tbl_filter(is_from_another_tool, M.of_buffer(buffer)),
      })
    end
  end
  stale = {}
end

local function mark(buffer)
  if not next(stale) then
    vim.defer_fn(M.flush, DELAY_MS)
  end
  stale[buffer] = true
end

function M.forward_to(new_client)
  client = new_client
  vim.api.nvim_create_autocmd("DiagnosticChanged", {
    group = vim.api.nvim_create_augroup("stepstack.diagnostics", {}),
    callback = function(event)
      mark(event.buf)
    end,
  })
  for _, diagnostic in ipairs(vim.diagnostic.get()) do
    mark(diagnostic.bufnr)
  end
end

return M
