"""A program in a real terminal."""

import os
import subprocess
import tempfile
import threading
import time
from pathlib import Path

from tests.support.tools import require


class Tmux:
    """Runs `command` in a tmux server of its own, which ends with the `with` block."""

    def __init__(self, command, folder, env, size=(160, 40)):
        self._program, self._env = require("tmux"), {**os.environ, **env}
        self._home = tempfile.TemporaryDirectory()  # A socket's path must be short.
        window = ("-x", str(size[0]), "-y", str(size[1]), "-c", folder)
        keep_screen = (";", "set-option", "remain-on-exit", "on")
        self.tmux("-f", os.devnull, "new-session", "-d", *window, *command, *keep_screen)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server")
        self._home.cleanup()

    def tmux(self, *arguments):
        command = [self._program, "-u", "-S", Path(self._home.name, "tmux"), *arguments]
        return subprocess.check_output(command, env=self._env, encoding="utf-8")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def enter(self, line):
        self.tmux("send-keys", "-l", line, ";", "send-keys", "Enter")

    def text(self):
        """Returns the screen, after what has scrolled off it."""
        return self.tmux("capture-pane", "-p", "-S", "-")

    def wait_for_exit(self):
        """Returns the program's exit status, or None if a signal ended it."""
        deadline = time.monotonic() + 120
        while "Pane is dead" not in (screen := self.text()):
            assert time.monotonic() < deadline, f"the program goes on:\n{screen}"
            # tmux 3.3 can miss a child's exit, and then notices it when another child ends.
            self.tmux("run-shell", "sleep 0.1")
        status = self.tmux("display-message", "-p", "#{pane_dead_status}").strip()
        return int(status) if status else None

    def see(self, text, keys=()):
        """A terminal sends no events, so this looks again and again, pressing `keys` each time."""
        deadline = time.monotonic() + 120
        while text not in (screen := self.text()):
            assert time.monotonic() < deadline, f"no {text!r} in\n{screen}"
            if keys:
                self.press(*keys)
            threading.Event().wait(0.3 if keys else 0.1)
        return screen
