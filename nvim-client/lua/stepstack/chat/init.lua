-- :Stepstack chat, ask and history.
local attachments = require("stepstack.chat.attachments")
local client = require("stepstack.lsp.client")
local conversation = require("stepstack.chat.conversation")
local cursor = require("stepstack.chat.cursor")
local format = require("stepstack.ui.format")
local keys = require("stepstack.ui.keys")
local messages = require("stepstack.ui.messages")
local places = require("stepstack.places")
local transcript = require("stepstack.chat.transcript")
local windows = require("stepstack.chat.windows")

local EARLIER_LISTED = 100

local M = {}

--- "chat" may change files, and "ask" only answers.
local mode = "chat"

local function set_bar(window, text)
  if vim.wo[window].winbar ~= text then
    vim.wo[window][0].winbar = text
  end
end

local function draw_bars()
  if not (windows.is_open() and conversation.current) then
    return
  end
  local first = transcript.first_item()
  local title = format.for_bar(first and first.text or "New conversation", 200)
  set_bar(windows.transcript, " %#StepstackUser#" .. title .. "%<%*%=%#StepstackMuted#  g? keys ")
  local asking = conversation.asking()
  local _, label = attachments.place(conversation.current.root)
  local purpose = asking and "Answer" or mode == "ask" and "Ask only" or "Message"
  local about = label and not asking and " · " .. format.for_bar(label, 200) or ""
  set_bar(windows.input, " " .. purpose .. "%#StepstackMuted#%<" .. about .. "%=  <C-s> send ")
end

--- Sends a message. If that fails, its text is in the message window, before any newer draft.
local function send(text)
  local function give_back()
    windows.set_draft(vim.trim(text .. "\n\n" .. windows.draft()))
  end
  local asking = conversation.asking()
  -- The server takes only a choice in full as an answer, so that no stray remark allows a command.
  text = asking and asking.question.choices[tonumber(text)] or text
  transcript.show_end(windows.transcript)
  local built, argument = pcall(attachments.argument, text, conversation.current)
  if not built then
    give_back()
    return messages.refuse(argument)
  end
  attachments.select(nil)
  conversation.send(mode, argument, give_back)
end

local function send_draft()
  local text = windows.draft()
  if text ~= "" then
    windows.set_draft("")
    send(text)
  end
end

local function show(place, wanted)
  local path = vim.fs.normalize(vim.uri_to_fname(place.uri))
  local root = client.root(path)
  conversation.show(vim.tbl_extend("force", wanted, {
    buffer = vim.api.nvim_win_get_buf(windows.transcript),
    -- A file in no project is one of its own.
    uri = root and vim.uri_from_fname(root) or place.uri,
    root = root or vim.fn.isdirectory(path) == 1 and path or vim.fs.dirname(path),
    on_change = draw_bars,
  }))
end

local function map_shared(buffer, instead)
  keys.map_actions(buffer, conversation.run_for, instead)
  keys.map(buffer, "<C-c>", "Cancel the run", function()
    require("stepstack.commands").act("cancel")
  end)
  keys.map(buffer, "gM", "Switch between making changes and asking only", function()
    mode = mode == "chat" and "ask" or "chat"
    draw_bars()
  end)
  keys.map(buffer, "gN", "Start a new conversation", function()
    M.open({ mode = mode, words = "", new = true })
  end)
  keys.map(buffer, "gH", "Open an earlier conversation", function()
    M.pick_earlier(conversation.current)
  end)
  keys.map(buffer, "q", "Close the chat; runs go on, and the draft is kept", windows.close)
end

local function prepare_transcript(buffer)
  keys.map(buffer, "<CR>", "Open the fold, file or diff, or pick the choice", cursor.activate)
  keys.map(buffer, "gf", "Open the file, at its line", cursor.go_to_file)
  keys.map(buffer, "gy", "Yank the block of code", cursor.yank_code)
  for key, each in vim.spairs({ ["[["] = { -1, "previous" }, ["]]"] = { 1, "next" } }) do
    keys.map(buffer, key, ("Go to your %s message"):format(each[2]), function()
      cursor.go_to_message(each[1])
    end)
  end
  keys.map(buffer, "i", "Write a message", windows.start_typing)
  for _, key in ipairs({ "a", "o", "A", "I" }) do
    vim.keymap.set("n", key, windows.start_typing, { buffer = buffer })
  end
  map_shared(buffer, { revise = windows.start_typing })
end

local function prepare_input(buffer)
  keys.map(buffer, "<C-s>", "Send, also from Insert mode", send_draft)
  keys.map(buffer, "<CR>", "Send", send_draft)
  vim.keymap.set("i", "<Plug>(stepstack-send)", send_draft, { buffer = buffer })
  vim.keymap.set("i", "<C-s>", function()
    -- Completion must end first, or it would go on in the emptied window.
    local is_completing = vim.fn.complete_info({ "mode" }).mode ~= ""
    return (is_completing and "<C-x><C-z>" or "") .. "<Plug>(stepstack-send)"
  end, { buffer = buffer, expr = true, desc = "Stepstack: Send" })
  require("stepstack.chat.completion").attach(buffer)
  map_shared(buffer, {
    revise = windows.start_typing,
    -- In text that can be edited, `gu` may be meant as the operator.
    undo = function()
      if vim.fn.confirm("Undo the delivered change?", "&Yes\n&No", 2) == 1 then
        require("stepstack.commands").act("undo")
      end
    end,
  })
end

local function open_windows()
  if not windows.is_here() then
    windows.open({
      transcript = prepare_transcript,
      input = prepare_input,
      on_file_change = draw_bars,
    })
  end
end

--- Opens the chat. Words go to the conversation that is open, or else start a new one.
---@param call { mode: "chat"|"ask", words: string, lines?: [integer, integer], new?: boolean }
function M.open(call)
  if not client.require_program() then
    return
  end
  local shown, is_file = conversation.current, client.is_file(0)
  if call.lines and not is_file then
    return messages.refuse("Only lines of a file can be attached.")
  end
  local place = not is_file and shown or places.of_window(0)
  local elsewhere = shown
    and is_file
    and not vim.fs.relpath(shown.root, vim.api.nvim_buf_get_name(0))
  mode = call.mode
  attachments.select(call.lines)
  open_windows()
  if call.new or not shown or elsewhere then
    show(
      place,
      { latest = not call.new and mode == "chat" and call.words == "" and not call.lines }
    )
  elseif not conversation.current then
    show(shown, { id = shown.id }) -- It has moved here from another tab page.
  end
  draw_bars()
  if call.words == "" then
    windows.start_typing()
  else
    send(call.words)
  end
end

local function describe_earlier(each)
  local when = os.date("%b %d %H:%M", math.floor(each.updated))
  local state = format.shorten(format.describe_state(each.status), 20)
  return ("%s  %s (%s)"):format(when, format.shorten(each.title, 60), state)
end

function M.pick_earlier(place)
  client.execute("conversations", { uri = place.uri, limit = EARLIER_LISTED }, function(found)
    if #found == 0 then
      return messages.tell("This project has no conversation yet. Try :Stepstack chat")
    end
    vim.ui.select(
      found,
      { prompt = "Conversations", format_item = describe_earlier },
      function(picked)
        if picked then
          open_windows()
          show(place, { id = picked.conversation })
          vim.api.nvim_set_current_win(windows.transcript)
        end
      end
    )
  end)
end

return M
