"""`stepstack chat` in tmux. A time includes asking tmux for its screen. Scrolling is tmux's own."""

import time

from benchmarks.chat.bench import Bench, Rows, timed
from tests.support.neovim import server_command
from tests.support.tmux import Tmux

PATIENCE_SECONDS = 60


def measure(bench: Bench) -> Rows:
    with Tmux([server_command()[0], "chat", "--continue"], bench.folder, {}) as terminal:

        def wait_for(word: str) -> float:
            deadline = time.time() + PATIENCE_SECONDS
            while word not in terminal.tmux("capture-pane", "-p"):
                assert time.time() < deadline, f"{word} never came"
            return time.time()

        def press(number: int) -> None:
            terminal.press("a")
            wait_for("> " + "a" * (number + 1))

        yield "opening it, with the program's start", [timed(terminal.see, "/help lists")]
        terminal.enter("Tell me more")
        yield "a token", bench.tokens(wait_for)
        yield "a key", bench.keys(lambda number: timed(press, number))
        wait_for("/help lists")
