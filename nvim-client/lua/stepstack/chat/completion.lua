-- Completes `@file` in a message.
local conversation = require("stepstack.chat.conversation")

local MOST_FILES = 50000
local MOST_MATCHES = 100
local GIT_TIMEOUT_MS = 2000

local M = {}

local names = {}

local function project_files(root)
  if vim.fn.executable("git") == 1 then
    local command =
      { "git", "-c", "core.fsmonitor=", "ls-files", "-z", "-co", "--exclude-standard" }
    local listed = vim.system(command, { cwd = root }):wait(GIT_TIMEOUT_MS)
    if listed and listed.code == 0 then
      return vim.split(listed.stdout, "%z", { trimempty = true })
    end
  end
  local function enter(folder)
    local name = vim.fs.basename(folder)
    return not (name:find("^%.") or name == "node_modules" or name == "__pycache__")
  end
  local files = {}
  for path, kind in vim.fs.dir(root, { depth = 12, skip = enter }) do
    files[#files + 1] = kind == "file" and path or nil
    if #files == MOST_FILES then
      break
    end
  end
  return files
end

local function candidates(start)
  if start:find("^[~/]") or start:find("^%.%./") then
    return vim.fn.getcompletion(start:gsub("`", ""), "file")
  elseif start == "" then
    return vim.list_slice(names, 1, MOST_MATCHES)
  end
  return vim.fn.matchfuzzy(names, start, { limit = MOST_MATCHES * 10 })
end

--- The 'omnifunc' of the message.
function M.complete(finds_start, base)
  if finds_start == 1 then
    local before = vim.api.nvim_get_current_line():sub(1, vim.fn.col(".") - 1)
    local start = (" " .. before):find("%s@%S*$")
    if start and (#names == 0 or before:sub(-1) == "@") then
      names = vim.list_extend({ "problems" }, project_files(conversation.current.root))
    end
    return start and start - 1 or -3
  end
  local words = vim.tbl_map(function(name)
    return { word = "@" .. (name:find("%s") and '"' .. name .. '"' or name), equal = 1 }
  end, vim.list_slice(candidates(base:sub(2)), 1, MOST_MATCHES))
  return { words = words, refresh = "always" }
end

function M.attach(buffer)
  vim.bo[buffer].omnifunc = "v:lua.require'stepstack.chat.completion'.complete"
  vim.bo[buffer].completeopt = "menuone,noselect"
  local options = { buffer = buffer, desc = "Stepstack: Complete a file's name" }
  vim.keymap.set("i", "@", "@<C-x><C-o>", options)
end

return M
