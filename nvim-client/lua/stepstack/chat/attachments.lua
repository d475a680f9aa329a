-- Finds what goes with a message: the selection or the file in view, diagnostics and images.
local client = require("stepstack.lsp.client")
local diagnostics = require("stepstack.lsp.diagnostics")
local places = require("stepstack.places")
local windows = require("stepstack.chat.windows")

local MEDIA_TYPES = {
  png = "image/png",
  jpg = "image/jpeg",
  jpeg = "image/jpeg",
  gif = "image/gif",
  webp = "image/webp",
}
local LARGEST_IMAGE = 20 * 1024 * 1024
local namespace = vim.api.nvim_create_namespace("stepstack.selection")

local M = {}

--- The lines for the next message: their `buffer`, and a `mark` that moves with edits.
local selection

local function is_inside(root, buffer)
  return client.is_file(buffer) and vim.fs.relpath(root, vim.api.nvim_buf_get_name(buffer)) ~= nil
end

---@param lines? [integer, integer] Lines of the current buffer. Nil drops the selection.
function M.select(lines)
  if selection and vim.api.nvim_buf_is_loaded(selection.buffer) then
    vim.api.nvim_buf_clear_namespace(selection.buffer, namespace, 0, -1)
  end
  selection = lines
    and {
      buffer = vim.api.nvim_get_current_buf(),
      mark = vim.api.nvim_buf_set_extmark(
        0,
        namespace,
        lines[1] - 1,
        0,
        { end_row = lines[2] - 1 }
      ),
    }
end

--- Returns the `uri` and `range` for the next message and a label for them, or nil.
function M.place(root)
  local window = windows.file_window()
  local buffer = selection and selection.buffer or window and vim.api.nvim_win_get_buf(window)
  if not (buffer and is_inside(root, buffer)) then
    return nil
  end
  local path = vim.fs.relpath(root, vim.api.nvim_buf_get_name(buffer))
  if not selection then
    return places.of_window(window), path
  end
  local mark =
    vim.api.nvim_buf_get_extmark_by_id(buffer, namespace, selection.mark, { details = true })
  local first, last = mark[1] + 1, math.max(mark[1], mark[3].end_row) + 1
  return places.of_lines(buffer, first, last), ("%s:%d-%d"):format(path, first, last)
end

--- Returns the errors and warnings of the selection, or else of all the project's buffers.
local function problems(root, place)
  local found = {}
  for _, buffer in ipairs(selection and { selection.buffer } or vim.api.nvim_list_bufs()) do
    for _, each in ipairs(is_inside(root, buffer) and diagnostics.of_buffer(buffer) or {}) do
      local line, range = each.range.start.line, selection and place.range
      if not range or line >= range.start.line and line <= range["end"].line then
        table.insert(found, vim.tbl_extend("force", each, { uri = vim.uri_from_bufnr(buffer) }))
      end
    end
  end
  return found
end

--- Returns the words that may be paths. A terminal quotes or escapes the spaces in a dropped file's.
local function words_of(text)
  local words = {}
  for _, pattern in ipairs({ "(@?)'([^'\n]+)'", '(@?)"([^"\n]+)"', "(@?)(%S+)" }) do
    for sign, word in text:gsub("\\ ", "\1"):gmatch(pattern) do
      table.insert(words, sign .. word:gsub("\1", " "):gsub("[.,;:!?)]+$", ""))
    end
  end
  return words
end

--- Returns the images that a text names with @ or by an absolute path. Raises if one is unusable.
local function images(root, text)
  local found, seen = {}, {}
  for _, word in ipairs(words_of(text)) do
    local media_type = MEDIA_TYPES[(word:match("%.(%a+)$") or ""):lower()]
    local path = vim.fs.normalize(word:gsub("^@", ""), { expand_env = false })
    local is_absolute = vim.fn.isabsolutepath(path) == 1
    -- The server attaches a file of the project by itself.
    local is_ours = media_type and (is_absolute or word:find("^@%.%./"))
    path = is_absolute and path or vim.fs.joinpath(root, path)
    if is_ours and not seen[path] and (word:find("^@") or vim.fn.filereadable(path) == 1) then
      seen[path] = true
      local file = vim.fn.filereadable(path) == 1 and io.open(path, "rb")
      local data = file and (file:read(LARGEST_IMAGE + 1) or "")
      if not (file and file:close()) then
        error(("The image %s cannot be read."):format(path), 0)
      elseif #data > LARGEST_IMAGE then
        error(("The image %s is over 20 MB."):format(path), 0)
      end
      local name = vim.fs.basename(path)
      table.insert(found, { name = name, media_type = media_type, data = vim.base64.encode(data) })
    end
  end
  return found
end

--- Returns the argument of `stepstack.chat` for a text. Raises a message for the user.
function M.argument(text, conversation)
  local place = M.place(conversation.root)
  local argument = vim.tbl_extend("force", { request = text, uri = conversation.uri }, place or {})
  argument.images = images(conversation.root, text)
  if vim.list_contains(words_of(text), "@problems") then
    argument.diagnostics = problems(conversation.root, place)
    if #argument.diagnostics == 0 then
      error(
        "@problems found no error or warning in "
          .. (selection and "the selection." or "any buffer."),
        0
      )
    end
  end
  return argument
end

return M
