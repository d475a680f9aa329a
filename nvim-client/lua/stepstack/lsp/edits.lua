-- Applies workspace edits safely.
-- By itself, Neovim checks only the first file's version, answers "applied" for an edit that
-- it skipped, and empties an existing file that it is asked to create.
local M = {}

local function exists(uri)
  return vim.uv.fs_stat(vim.uri_to_fname(uri)) ~= nil
end

local function loaded_buffer(uri)
  local path = vim.uri_to_fname(uri)
  return vim.fn.bufloaded(path) == 1 and vim.fn.bufadd(path) or nil
end

local function has_unsaved_text(uri)
  local buffer = loaded_buffer(uri)
  return buffer ~= nil and vim.bo[buffer].modified
end

local function edit_problem(document, made)
  local buffer = loaded_buffer(document.uri)
  if buffer and not vim.bo[buffer].modifiable then
    return "is not modifiable"
  elseif type(document.version) == "number" then
    local current = buffer and vim.lsp.util.buf_versions[buffer] == document.version
    return not current and "has changed" or nil
  elseif has_unsaved_text(document.uri) then
    return "has changed"
  elseif not (buffer or made[document.uri] or exists(document.uri)) then
    return "is gone"
  end
end

--- Returns the reason why the changes cannot all be applied, or nil if they can.
local function first_problem(changes)
  local made = {}
  for _, change in ipairs(changes) do
    local uri = change.newUri or change.uri or change.textDocument.uri
    local problem
    if change.kind == "create" or change.kind == "rename" then
      problem = (exists(uri) or has_unsaved_text(uri)) and "already exists"
      made[uri] = true
    elseif change.kind == "delete" then
      -- A deletion has no version, and the last keys may not have reached the server.
      local typing = loaded_buffer(uri) == vim.fn.bufnr() and vim.fn.mode():find("^[iR]")
      problem = typing and "is being edited"
    else
      problem = edit_problem(change.textDocument, made)
    end
    if problem then
      return vim.uri_to_fname(uri) .. " " .. problem
    end
  end
end

--- Ends the undo block by setting 'undolevels', so that `u` undoes our edit and no typing.
local function break_undo(buffer)
  vim.api.nvim_buf_call(buffer, function()
    vim.cmd("noautocmd let &l:undolevels = &l:undolevels")
  end)
end

local function apply_change(change, attach, save)
  if change.kind == "create" then
    local path = vim.uri_to_fname(change.uri)
    vim.fn.mkdir(vim.fs.dirname(path), "p")
    assert(io.open(path, "a")):close()
  elseif change.kind then
    vim.lsp.util.apply_workspace_edit({ documentChanges = { change } }, "utf-8")
  else
    local buffer = vim.uri_to_bufnr(change.textDocument.uri)
    -- A swap file makes this complain, and load the buffer all the same.
    pcall(vim.fn.bufload, buffer)
    vim.bo[buffer].buflisted = true
    attach(buffer)
    break_undo(buffer)
    vim.lsp.util.apply_text_edits(change.edits, buffer, "utf-8")
    break_undo(buffer)
    if save then
      vim.api.nvim_buf_call(buffer, function()
        vim.cmd("silent noautocmd update!")
      end)
    end
  end
end

--- Applies a workspace edit, or none of it if any file is not as the server saw it.
---@param attach fun(buffer: integer) Lets the server follow a buffer that the edit loads.
---@param save? boolean For the server's own documents, which should never hold up a :quit.
function M.apply(edit, attach, save)
  local problem = first_problem(edit.documentChanges)
  if problem then
    return { applied = false, failureReason = problem }
  end
  for _, change in ipairs(edit.documentChanges) do
    local applied, failure = pcall(apply_change, change, attach, save)
    if not applied then
      return { applied = false, failureReason = tostring(failure) }
    end
  end
  return { applied = true }
end

return M
