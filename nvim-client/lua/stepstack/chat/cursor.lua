-- Acts on what is under the cursor in the transcript.
local conversation = require("stepstack.chat.conversation")
local markdown = require("stepstack.chat.markdown")
local messages = require("stepstack.ui.messages")
local transcript = require("stepstack.chat.transcript")
local windows = require("stepstack.chat.windows")

local M = {}

local function act(...)
  require("stepstack.commands").act(...)
end

--- Returns the path and the line of a reference such as `cart.py:3` or `[total](cart.py#L3)`.
local function reference_at(text, column)
  for _, pattern in ipairs({ "()%b[]%(([^)]+)%)()", "()([^%s`'\"()<>%[%]*@,;]+)()" }) do
    for start, word, stop in text:gmatch(pattern) do
      if start <= column and column < stop then
        local path, line = word:match("^(.-)[:#]L?(%d+)")
        return path or word:gsub("::.*", ""):gsub("[.:!?]+$", ""), tonumber(line)
      end
    end
  end
end

--- Opens a file beside the chat, or its diff if it is only proposed. Returns whether there is one.
local function open_file(path, line)
  local root = conversation.current.root
  local file = vim.fn.isabsolutepath(path) == 1 and path or vim.fs.joinpath(root, path)
  if vim.fn.filereadable(file) == 0 then
    local run = conversation.run_for("review")
    local is_proposed = run and vim.list_contains(run.proposed, path)
    if is_proposed then
      act("review", run, { path = path })
    end
    return is_proposed
  end
  local window = windows.file_window()
  if window then
    vim.api.nvim_set_current_win(window)
  else
    vim.cmd("topleft vnew")
  end
  vim.cmd("normal! m'")
  local buffer = vim.fn.bufadd(file)
  vim.bo[buffer].buflisted = true
  vim.cmd("hide buffer " .. buffer)
  if line and line > 0 then
    vim.fn.cursor(line, 1)
    vim.cmd("normal! ^zv")
  end
  return true
end

local function follow_reference()
  local line = transcript.at(vim.fn.line("."))
  local path, number = reference_at(vim.api.nvim_get_current_line(), vim.fn.col("."))
  local own = line.finding and line.finding.path or line.path or line.reference
  return path and open_file(path, number)
    or own and open_file(own, line.finding and line.finding.line)
end

function M.go_to_file()
  if not follow_reference() then
    messages.refuse("There is no file's name under the cursor.")
  end
end

--- Answers with a choice, opens a changed file's diff, opens or closes a fold, or follows a reference.
function M.activate()
  local number = vim.fn.line(".")
  local line, entry = transcript.at(number)
  local run = entry.item and conversation.current.runs[entry.item.run]
  local fold = transcript.fold_of(entry)
  if line.choice and run then
    act("answer", run, { words = line.choice })
  elseif line.path and run then
    act("review", run, { path = line.path })
  elseif fold and (number == fold or vim.fn.foldclosed(number) ~= -1) then
    vim.cmd("silent! normal! za")
  elseif not follow_reference() and fold then
    vim.cmd("silent! normal! za")
  end
end

function M.yank_code()
  local _, entry, place = transcript.at(vim.fn.line("."))
  local block = vim
    .iter(entry.lines.markdown and markdown.blocks(entry.texts) or {})
    :find(function(each)
      return each.info
        and each.first - 1 <= place
        and place <= each.last + 1
        and each.first <= each.last
    end)
  if not block then
    return messages.refuse("There is no block of code under the cursor.")
  end
  local register = vim.v.register == '"' and "" or vim.v.register
  vim.cmd(("%d,%dyank %s"):format(entry.above + block.first, entry.above + block.last, register))
end

function M.go_to_message(direction)
  for _ = 1, vim.v.count1 do
    local number = transcript.message_from(vim.fn.line("."), direction)
    vim.cmd("normal! " .. (number or direction > 0 and vim.fn.line("$") or 1) .. "G")
  end
end

return M
