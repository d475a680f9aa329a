if vim.g.loaded_stepstack then
  return
end
vim.g.loaded_stepstack = true

vim.api.nvim_create_user_command("Stepstack", function(call)
  require("stepstack.commands").dispatch(call)
end, {
  desc = "Ask Stepstack for a change, or act on a run",
  nargs = "*",
  range = true,
  bang = true,
  complete = function(lead, line, column)
    return require("stepstack.commands").complete(lead, line:sub(1, column))
  end,
})

-- Scheduled, so that the file is on screen first and a late setup() still counts.
local offer = vim.schedule_wrap(function(buffer)
  require("stepstack.lsp.client").attach_buffer(buffer)
end)

vim.api.nvim_create_autocmd({ "BufReadPost", "BufNewFile", "BufFilePost", "BufWritePost" }, {
  group = vim.api.nvim_create_augroup("stepstack", {}),
  callback = function(event)
    offer(event.buf)
  end,
})
vim.iter(vim.api.nvim_list_bufs()):filter(vim.api.nvim_buf_is_loaded):each(offer)
