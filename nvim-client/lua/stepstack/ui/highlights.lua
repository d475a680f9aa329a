-- The plugin's highlight groups. Each is linked to a standard one, unless the user has set it.
local LINKS = {
  StepstackUser = "Title",
  StepstackUserBar = "Special",
  StepstackMuted = "Comment",
  StepstackTool = "Function",
  StepstackKey = "Special",
  StepstackPath = "Directory",
  StepstackCode = "CursorLine",
  StepstackRunning = "DiagnosticInfo",
  StepstackWaiting = "DiagnosticWarn",
  StepstackDone = "DiagnosticOk",
  StepstackFailed = "DiagnosticError",
  StepstackAdded = "Added",
  StepstackRemoved = "Removed",
  StepstackHunk = "Changed",
  StepstackNotRun = "DiagnosticWarn",
}

local function link()
  for group, standard in pairs(LINKS) do
    vim.api.nvim_set_hl(0, group, { link = standard, default = true })
  end
end

link()
vim.api.nvim_create_autocmd("ColorScheme", {
  group = vim.api.nvim_create_augroup("stepstack.highlights", {}),
  callback = link,
})
