-- The buffer that shows a conversation.
--
-- An update rewrites only its own item's lines, and only lines on screen are highlighted. The marks
-- of our own rows are in the status column, where no text of a model's can get.
local Lines = require("stepstack.ui.lines")
local buffers = require("stepstack.ui.buffers")
local markdown = require("stepstack.chat.markdown")
local render = require("stepstack.chat.items")

local namespace = vim.api.nvim_create_namespace("stepstack.chat")

local M = {}

--- An entry has an `item`, its `lines` and their `texts`, the number of buffer lines `above` it,
--- and which lines are `painted`. The last entry is the footer, which has no item.
local entries, by_id = {}, {}
local buffer

local function windows()
  return vim.fn.win_findbuf(buffer)
end

local function index_at(number)
  local low, high = 1, #entries
  while low < high do
    local middle = math.ceil((low + high) / 2)
    if entries[middle].above < number then
      low = middle
    else
      high = middle - 1
    end
  end
  return low
end

--- Returns the line with this number, its entry, and its place in the entry.
function M.at(number)
  local entry = entries[index_at(number)]
  return entry.lines[number - entry.above] or {}, entry, number - entry.above
end

--- Returns the status column of the line that is being drawn.
function M.gutter()
  local line = M.at(vim.v.lnum)
  local shown = line.mark and not line.depth and (vim.v.virtnum == 0 or line.mark.repeats)
  return shown and (" %%#%s#%s "):format(line.mark[2], line.mark[1]) or "   "
end

local function paint_entry(entry, first, last)
  while first <= last and entry.painted[first] do
    first = first + 1
  end
  while first <= last and entry.painted[last] do
    last = last - 1
  end
  if first > last then
    return
  end
  vim.api.nvim_buf_clear_namespace(buffer, namespace, entry.above + first - 1, entry.above + last)
  for number = first, last do
    local line = entry.lines[number]
    local edge = #entry.texts[number] - #line.text
    buffers.highlight(buffer, namespace, entry.above + number - 1, line, edge)
    entry.painted[number] = true
  end
  if entry.lines.markdown then
    markdown.highlight(entry.texts, first, last, function(number, start, stop, options)
      options.end_col, options.strict = stop, false
      vim.api.nvim_buf_set_extmark(buffer, namespace, entry.above + number - 1, start, options)
    end)
  end
end

--- Highlights the lines that have come on screen.
function M.paint()
  for _, window in ipairs(windows()) do
    local top, bottom = vim.fn.line("w0", window), vim.fn.line("w$", window)
    for index = index_at(top), index_at(bottom) do
      local entry = entries[index]
      local last = math.min(bottom - entry.above, #entry.lines)
      paint_entry(entry, math.max(top - entry.above, 1), last)
    end
  end
end

--- Returns the first and the last line of an entry's fold, if it has one.
function M.fold_of(entry)
  local first, last = entry.above + (entry.lines.gap and 2 or 1), entry.above + #entry.lines
  if entry.lines.fold and last > first then
    return first, last
  end
end

--- Folds an entry in the current window. The folds are manual ones, because Neovim updates no
--- other kind while the user is in Insert mode.
local function create_fold(entry, open)
  local first, last = M.fold_of(entry)
  if first then
    vim.cmd(("silent! %d,%dfold"):format(first, last))
    if open then
      vim.cmd(("silent! %dfoldopen"):format(first))
    end
  end
end

--- Returns whether the user wants an entry's fold open in the current window, or nil if they have
--- shown no wish.
local function wish_for(entry, window)
  local first, last = M.fold_of(entry)
  if first then
    local open, cursor = vim.fn.foldclosed(first) == -1, vim.fn.line(".")
    local is_read = open and cursor >= first and cursor <= last
    if is_read or entry.wishes[window] ~= nil or open ~= (entry.lines.fold == "open") then
      entry.wishes[window] = open
    end
  end
  return entry.wishes[window]
end

local function set_content(entry, lines)
  entry.lines, entry.texts = lines, {}
  for number, line in ipairs(lines) do
    entry.texts[number] = line.depth and buffers.prefix(line):sub(3) .. line.text or line.text
  end
end

--- Rewrites an entry whole, as a manual fold does not grow with its lines.
local function rewrite_folded(entry, lines)
  local before, views, wishes = #entry.lines, {}, {}
  for _, window in ipairs(windows()) do
    vim.api.nvim_win_call(window, function()
      views[window], wishes[window] = vim.fn.winsaveview(), wish_for(entry, window)
    end)
  end
  vim.api.nvim_buf_clear_namespace(buffer, namespace, entry.above, entry.above + before)
  set_content(entry, lines)
  entry.painted = {}
  -- A fold goes with its last line. Replacing that line also keeps ours out of the next fold.
  buffers.set_lines(buffer, {}, entry.above, entry.above + math.max(before - 1, 0))
  buffers.set_lines(buffer, entry.texts, entry.above, entry.above + math.min(before, 1))
  local function moved(number)
    return number > entry.above + before and number + #lines - before
      or math.min(number, entry.above + #lines)
  end
  for window, view in pairs(views) do
    vim.api.nvim_win_call(window, function()
      create_fold(entry, wishes[window] or wishes[window] == nil and lines.fold == "open")
      view.lnum, view.topline = moved(view.lnum), moved(view.topline)
      vim.fn.winrestview(view)
    end)
  end
end

--- Rewrites an entry from its first line that differs.
local function rewrite_end(entry, lines)
  local old, same = entry.texts, 0
  set_content(entry, lines)
  -- The last line is always replaced, because lines put in just above a fold would join it.
  while old[same + 2] and old[same + 1] == entry.texts[same + 1] do
    same = same + 1
  end
  -- New text can change the look of its whole paragraph, but of nothing before that.
  local kept = lines.markdown and same or 0
  while kept > 0 and old[kept] ~= "" do
    kept = kept - 1
  end
  for number = kept + 1, #old do
    entry.painted[number] = nil
  end
  vim.api.nvim_buf_clear_namespace(buffer, namespace, entry.above + kept, entry.above + #old)
  local rest = vim.list_slice(entry.texts, same + 1)
  buffers.set_lines(buffer, rest, entry.above + same, entry.above + #old)
end

local function rewrite(index, lines)
  local entry = entries[index]
  local growth = #lines - #entry.lines
  if lines.fold or entry.lines.fold then
    rewrite_folded(entry, lines)
  else
    rewrite_end(entry, lines)
  end
  for later = index + 1, #entries do
    entries[later].above = entries[later].above + growth
  end
end

--- Returns whether lines at this index need an empty one between them and the entry before.
local function needs_gap(lines, index)
  repeat
    index = index - 1
  until index == 0 or #entries[index].lines > 0
  return #lines > 0 and index > 0 and not (lines.compact and entries[index].lines.compact)
end

local function lines_for(item, index)
  local lines = render(item)
  lines.gap = needs_gap(lines, index)
  if lines.gap then
    table.insert(lines, 1, { text = "" })
  end
  return lines
end

local function new_entry(item, above)
  return { item = item, above = above, lines = {}, texts = {}, painted = {}, wishes = {} }
end

--- Shows the end of the conversation in a window.
function M.show_end(window)
  vim.api.nvim_win_call(window, function()
    -- From the top, Neovim scrolls no further than it must, and leaves no empty rows.
    vim.fn.winrestview({ topline = 1, skipcol = 0, lnum = vim.fn.line("$"), col = 0 })
  end)
end

--- Makes changes. A window whose cursor is on the last line follows them, as in a terminal buffer.
local function change(work)
  local length = vim.api.nvim_buf_line_count(buffer)
  local following = vim.tbl_filter(function(window)
    local selecting = window == vim.api.nvim_get_current_win() and vim.fn.mode() ~= "n"
    return vim.fn.line(".", window) == length and not selecting
  end, windows())
  work()
  vim.iter(following):each(M.show_end)
  M.paint()
end

local function index_of(entry)
  local index = #entries
  while entries[index] ~= entry do
    index = index - 1
  end
  return index
end

local function apply(update)
  local entry = by_id[update.item and update.item.id or update.id]
  if update.item and not entry then
    entry = new_entry(update.item, entries[#entries].above)
    by_id[update.item.id] = entry
    table.insert(entries, #entries, entry)
  elseif not entry then
    return
  end
  local index = index_of(entry)
  if update.removed then
    rewrite(index, Lines.new())
    by_id[update.id] = nil
    table.remove(entries, index)
  else
    entry.item = update.item or entry.item
    entry.item.text = (entry.item.text or "") .. (update.append or "")
    rewrite(index, lines_for(entry.item, index))
    index = index + 1
  end
  while #entries[index].lines == 0 do
    index = index + 1
  end
  local below = entries[index]
  if below.item and below.lines.gap ~= needs_gap(below.lines, index) then
    rewrite(index, lines_for(below.item, index))
  end
end

--- Applies the updates of `stepstack/chatChanged`.
function M.update(updates)
  change(function()
    vim.iter(updates):each(apply)
  end)
end

function M.set_footer(lines)
  if #entries > 1 or #lines == 0 then
    table.insert(lines, 1, { text = "" })
  end
  if not vim.deep_equal(lines, entries[#entries].lines) then
    change(function()
      rewrite(#entries, lines)
    end)
  end
end

--- Shows these items in place of all others.
function M.reset(items)
  local texts = {}
  entries, by_id = {}, {}
  for index, item in ipairs(items) do
    entries[index] = new_entry(item, #texts)
    by_id[item.id] = entries[index]
    set_content(entries[index], lines_for(item, index))
    vim.list_extend(texts, entries[index].texts)
  end
  table.insert(entries, new_entry(nil, #texts))
  set_content(entries[#entries], { { text = "" } })
  vim.api.nvim_buf_clear_namespace(buffer, namespace, 0, -1)
  buffers.set_lines(buffer, {})
  buffers.set_lines(buffer, vim.list_extend(texts, { "" }))
  for _, window in ipairs(windows()) do
    vim.api.nvim_win_call(window, function()
      for _, entry in ipairs(entries) do
        create_fold(entry, entry.lines.fold == "open")
      end
    end)
    M.show_end(window)
  end
  M.paint()
end

function M.first_item()
  return entries[1].item
end

--- Returns the ids of the runs, the one with the last item first.
function M.runs()
  local ids, seen = {}, {}
  for index = #entries - 1, 1, -1 do
    local run = entries[index].item.run
    ids[#ids + 1], seen[run] = not seen[run] and run or nil, true
  end
  return ids
end

--- Returns the first line of the user's next or previous message, or nil if there is none.
function M.message_from(number, direction)
  for index = index_at(number), direction > 0 and #entries or 1, direction do
    local entry = entries[index]
    local first = entry.above + (entry.lines.gap and 2 or 1)
    if entry.item and entry.item.kind == "user" and (first - number) * direction > 0 then
      return first
    end
  end
end

function M.create_buffer()
  buffer = buffers.scratch_buffer("chat")
  -- Wrapped items of a list hang below their text.
  vim.bo[buffer].formatlistpat = [[^\s*\%(\d\+[.)]\|[-*+○●✓✗EWI]\) ]]
  M.reset({})
  return buffer
end

return M
