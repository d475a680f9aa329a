"""Runs the user's own git on their real repository, with their settings, hooks and terminal."""

import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import SetupError

_GRACE_SECONDS = 0.5


@dataclass(frozen=True)
class GitResult:
    status: int
    output: bytes
    errors: str


def run_git(
    arguments: Sequence[str],
    folder: Path,
    cancel: CancelToken,
    *,
    stdin: bytes = b"",
    index: Path | None = None,
) -> GitResult:
    """Run git to its end. `index` is a file to use in place of the repository's index.

    Unlike a check, git keeps the terminal, where signing may ask for a passphrase, and what it
    starts in the background, such as gpg-agent, is left running.
    """
    cancel.check()
    env = {name: value for name, value in os.environ.items() if name != "GIT_INDEX_FILE"}
    if index:
        env["GIT_INDEX_FILE"] = str(index)
    # Files and not pipes, which a hook's background process would hold open.
    with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
        try:
            process = subprocess.Popen(
                ["git", *arguments],
                cwd=folder,
                env=env,
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=errors,
            )
        except OSError as error:
            raise SetupError(
                f"git could not be started: {error.strerror}. Install it, and put it on the PATH."
            ) from error
        interrupter = threading.Thread(target=_interrupt, args=(process,), daemon=True)
        with process, cancel.on_cancel(interrupter.start):
            process.communicate(stdin)
        cancel.check()
        output.seek(0)
        errors.seek(0)
        return GitResult(process.returncode, output.read(), errors.read().decode(errors="replace"))


def _interrupt(git: "subprocess.Popen[bytes]") -> None:
    """Interrupt git and its hooks as Ctrl-C would, so that a hook can put back what it stashed."""
    import psutil

    # A real Ctrl-C has reached them already, and a second one would cut that work short.
    with suppress(subprocess.TimeoutExpired):
        git.wait(_GRACE_SECONDS)
        return
    with suppress(psutil.Error):
        parent = psutil.Process(git.pid)
        for process in (*parent.children(recursive=True), parent):
            with suppress(psutil.Error):
                process.send_signal(signal.SIGTERM if os.name == "nt" else signal.SIGINT)
