-- Shows code lenses. Neovim 0.12 refreshes them by itself, and 0.11 must be asked.
local codelens = vim.lsp.codelens

local M = {}

function M.show(client, buffer)
  if codelens.enable then
    return codelens.enable(true, { bufnr = buffer })
  end
  codelens.refresh({ bufnr = buffer })
  vim.api.nvim_create_autocmd({ "BufEnter", "InsertLeave", "TextChanged" }, {
    buffer = buffer,
    callback = function()
      if client:is_stopped() then
        return true
      end
      codelens.refresh({ bufnr = buffer })
    end,
  })
end

function M.on_refresh(...)
  if codelens.on_refresh then
    return codelens.on_refresh(...)
  end
  if require("stepstack.config").options.code_lens then
    codelens.refresh()
  end
  return vim.NIL
end

return M
