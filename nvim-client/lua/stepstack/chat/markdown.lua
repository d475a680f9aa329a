-- Finds the highlights of one message's Markdown.
--
-- Each paragraph and block of code is parsed on its own. So the cost does not grow with the
-- conversation, and a fence that one message leaves open cannot swallow the next.
local LONGEST_COLOURED_LINE = 400

local M = {}

local function fence_of(text)
  local fence, info = text:match("^%s*(```+)([^`]*)$")
  if not fence then
    fence, info = text:match("^%s*(~~~+)(.*)$")
  end
  return fence, info and vim.trim(info)
end

--- Returns the blocks, each with its `first` and `last` line. Code has an `info` string, and its
--- fences are the lines just outside it.
function M.blocks(texts)
  local blocks, open, fence = {}, nil, nil
  for number, text in ipairs(texts) do
    local found, info = fence_of(text)
    if fence and found and vim.startswith(found, fence) and info == "" then
      open.closed, open, fence = true, nil, nil
    elseif found and not fence then
      open, fence = { first = number + 1, last = number, info = info }, found
      table.insert(blocks, open)
    elseif not fence and not text:find("%S") then
      open = nil
    elseif open then
      open.last = number
    else
      open = { first = number, last = number }
      table.insert(blocks, open)
    end
  end
  return blocks
end

--- Highlights with Tree-sitter. Returns false if the language has no parser or no query.
local function by_parser(language, texts, first, last, add)
  if
    not (vim.treesitter.language.add(language) and vim.treesitter.query.get(language, "highlights"))
  then
    return false
  end
  local source = table.concat(texts, "\n") .. "\n"
  local parser = vim.treesitter.get_string_parser(source, language)
  parser:parse(true)
  parser:for_each_tree(function(tree, part)
    local query = vim.treesitter.query.get(part:lang(), "highlights")
    if not query then
      return
    end
    for id, node in query:iter_captures(tree:root(), source, first - 1, last) do
      local name = query.captures[id]
      local top, left, bottom, right = node:range()
      -- Only the marks of emphasis and code are hidden: a link always shows where it leads.
      local look = name == "conceal" and { conceal = "" }
        or { hl_group = "@" .. name .. "." .. part:lang() }
      for row = math.max(top, first - 1), math.min(bottom, last - 1) do
        if not (name:find("^_") or name:find("spell$")) then
          add(row + 1, row == top and left or 0, row == bottom and right or #texts[row + 1], look)
        end
      end
    end
  end)
  return true
end

local syntax_buffers = {}

--- Highlights with a syntax file, as Neovim comes with parsers for only a few languages.
local function by_syntax(filetype, texts, first, last, add)
  local buffer = syntax_buffers[filetype]
  if not (buffer and vim.api.nvim_buf_is_loaded(buffer)) then
    buffer = vim.api.nvim_create_buf(false, true)
    vim.bo[buffer].undolevels, vim.bo[buffer].syntax = -1, filetype
    syntax_buffers[filetype] = buffer
  end
  vim.api.nvim_buf_set_lines(buffer, 0, -1, false, texts)
  vim.api.nvim_buf_call(buffer, function()
    -- This also forgets what was worked out for the buffer's last text.
    vim.cmd("syntax sync fromstart")
    for number = first, last do
      local length = math.min(#texts[number], LONGEST_COLOURED_LINE)
      local start, group = 0, 0
      for column = 1, length + 1 do
        local here = column <= length and vim.fn.synID(number, column, 1) or 0
        if here ~= group and group ~= 0 then
          add(number, start, column - 1, { hl_group = group })
        end
        start, group = here ~= group and column - 1 or start, here
      end
    end
  end)
end

local filetypes = { shell = "sh", console = "sh", ["c++"] = "cpp", golang = "go" }

--- Returns the file type that a fence names. A model chooses the name, and some files in syntax/
--- are scripts (nosyntax.vim turns colours off), so the name must be an extension or have a plugin.
local function filetype_of(info)
  local name = (info:match("^[%w+_]+") or ""):lower()
  if filetypes[name] == nil then
    local has_plugin = #vim.api.nvim_get_runtime_file("ftplugin/" .. name .. ".*", false) > 0
    filetypes[name] = has_plugin and name
      or vim.filetype.match({ filename = "code." .. name, contents = { "" } })
      or false
  end
  return filetypes[name]
end

local function highlight_block(block, texts, first, last, add)
  local own = vim.list_slice(texts, block.first, block.last)
  local shift = block.first - 1
  first, last = math.max(first, block.first) - shift, math.min(last, block.last) - shift
  local function add_shifted(number, ...)
    add(number + shift, ...)
  end
  local filetype = block.info == nil and "markdown" or filetype_of(block.info)
  if filetype and first <= last then
    local language = vim.treesitter.language.get_lang(filetype) or filetype
    -- A parser and a query that do not match raise an error.
    local ran, parsed = pcall(by_parser, language, own, first, last, add_shifted)
    if block.info and not (ran and parsed) then
      by_syntax(filetype, own, first, last, add_shifted)
    end
  end
end

--- Calls `add(line, start, stop, options)` for each extmark of the lines from `first` to `last`.
function M.highlight(texts, first, last, add)
  for _, block in ipairs(M.blocks(texts)) do
    if block.info then
      local bottom = block.last + (block.closed and 1 or 0)
      for number = math.max(first, block.first - 1), math.min(last, bottom) do
        local is_fence = number < block.first or number > block.last
        local look =
          { line_hl_group = "StepstackCode", hl_group = is_fence and "StepstackMuted" or nil }
        add(number, 0, #texts[number], look)
      end
    end
    if block.first <= last and block.last >= first then
      highlight_block(block, texts, first, last, add)
    end
  end
end

return M
