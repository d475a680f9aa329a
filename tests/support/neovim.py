"""A real headless Neovim.

    with Neovim(folder, init_lua, env=endpoint.env) as editor:
        editor.command("edit cart.py")
        editor.wait_for("#vim.lsp.get_clients() > 0")

The Lua global `server_command` holds the command that starts `stepstack lsp`.
"""

import json
import os
import sysconfig
import tempfile
from contextlib import chdir, suppress
from pathlib import Path
from unittest.mock import patch

import psutil
import pynvim

from tests.support.tools import require

_PREAMBLE = """
server_command = vim.json.decode([==[%s]==])
vim.o.swapfile = false
vim.o.more = false
"""


def server_command():
    return [str(Path(sysconfig.get_path("scripts"), "stepstack")), "lsp"]


class Neovim:
    """`.nvim` is the pynvim session. `arguments` go to the command line."""

    def __init__(self, folder, init="", *, env=None, arguments=()):
        program = require("nvim")
        self.folder = Path(folder)
        self._home = tempfile.TemporaryDirectory(prefix="nvim-", ignore_cleanup_errors=True)
        home = Path(self._home.name)
        preamble = _PREAMBLE % json.dumps(server_command())
        (home / "init.lua").write_text(preamble + init, encoding="utf-8")
        private = {f"XDG_{kind}_HOME": str(home) for kind in ("CONFIG", "DATA", "STATE", "CACHE")}
        flags = ["--embed", "--headless", "-n", "-i", "NONE", "-u", str(home / "init.lua")]
        # pynvim takes no folder and no environment for its child.
        with chdir(folder), patch.dict(os.environ, private | (env or {})):
            self.nvim = pynvim.attach("child", argv=[program, *flags, *arguments])
        self.process = psutil.Process(self.lua("return vim.fn.getpid()"))
        self._log = home / "nvim" / "lsp.log"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        family = []
        with suppress(psutil.Error):
            family = [*self.process.children(recursive=True), self.process]
        for process in family:
            with suppress(psutil.Error):
                process.kill()
        with suppress(OSError):
            self.nvim.close()
        self._home.cleanup()

    def lua(self, code, *arguments):
        return self.nvim.exec_lua(code, *arguments)

    def command(self, line):
        self.nvim.command(line)

    def type(self, keys):
        """Types as the user would, and returns when the keys have been handled."""
        self.lua("vim.api.nvim_feedkeys(vim.keycode(...), 'tx', false)", keys)

    def lines(self, path):
        """A loaded buffer's lines, or None."""
        return self.lua(
            """
            local buffer = vim.fn.bufnr(vim.fn.fnamemodify(..., ':p'))
            if buffer < 0 or not vim.api.nvim_buf_is_loaded(buffer) then return nil end
            return vim.api.nvim_buf_get_lines(buffer, 0, -1, true)
            """,
            str(path),
        )

    def text(self, path):
        lines = self.lines(path)
        return None if lines is None else "\n".join(lines) + "\n"

    def wait_for(self, expression, timeout=120):
        """Runs Neovim's event loop until the Lua expression is true, and returns its value."""
        value = self.lua(
            f"""
            local value
            vim.wait({timeout * 1000}, function()
              value = ({expression})
              return value and true or false
            end, 20)
            return value or false
            """
        )
        assert value is not False, f"never true: {expression}\n{self.messages()}\n{self.log()}"
        return value

    def messages(self):
        return self.nvim.api.exec2("messages", {"output": True})["output"]

    def log(self):
        """What the server wrote to standard error."""
        return self._log.read_text(errors="replace") if self._log.exists() else ""
