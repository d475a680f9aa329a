"""The chat in Neovim: how soon a token is on screen, and typing and scrolling with 500 messages.

python -m benchmarks.chat_neovim

The tokens come from a loopback endpoint through the real server. The 500 earlier messages are put
straight into the same transcript, as making them with real runs would take minutes. Each time
includes the drawing of a screen of 160 by 50 cells, but not a terminal's.
"""

import os
import queue
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.editors import shop
from tests.editors.neovim_plugin import wait_until, with_plugin
from tests.support.endpoint import ScriptedEndpoint, Stream
from tests.support.projects import write_project

MESSAGES = 500
TOKENS = 300
KEYS = 200
TOKEN_TARGET_MS = 100
KEY_TARGET_MS = 50
OPTIONS = "trusted = true, settings = { protocol = 'tools' }"
ANSWER = """\
The total in `cart.py:{n}` is **not rounded**, so a cart of three items can cost 0.30000000000000004.

- Round once, at the end.
- Keep the *exact* prices until then.

```python
def total_{n}(prices, places=2):
    \"\"\"Return the sum, rounded.\"\"\"
    return round(sum(prices), places)
```
"""
WAIT_FOR_TOKEN = """
local token, buffer = ..., vim.fn.bufnr("^stepstack://chat$")
local found = vim.wait(10000, function()
  return table.concat(vim.api.nvim_buf_get_lines(buffer, -12, -1, false)):find(token, 1, true) ~= nil
end, 1)
vim.cmd.redraw()
return found
"""


def earlier_items():
    """Yields a question and an answer for each two messages, with a tool call between them."""
    for n in range(MESSAGES // 2):
        output = "".join(f"{line}: price_{line} = {n}\n" for line in range(20))
        call = {"name": "read", "label": "read cart.py", "state": "done", "text": output}
        for item in (
            {"kind": "user", "text": f"Why is total {n} wrong?"},
            {"kind": "tool", **call},
            {"kind": "text", "text": ANSWER.format(n=n)},
        ):
            yield {"id": f"{item['kind']}{n}", "run": "earlier", **item}


def timed(work, *arguments):
    began = time.perf_counter()
    work(*arguments)
    return (time.perf_counter() - began) * 1000


def report(what, times, target):
    median, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"{what}: median {median:.1f} ms, p95 {p95:.1f} ms, worst {max(times):.0f} ms")
    return p95 <= target


def measure(editor, pieces):
    def press(keys):
        editor.nvim.input(keys)
        editor.command("redraw")

    def stream(number):
        pieces.put(f"word{number}x" + (" " if number % 12 else "\n\n"))
        assert editor.lua(WAIT_FOR_TOKEN, f"word{number}x"), "the token never came"

    def type_while_streaming(number):
        pieces.put(f"more{number} ")
        time.sleep(0.01)
        return timed(press, "a" if number % 7 else "<Space>")

    editor.nvim.input(":Stepstack! chat<CR>Hello<C-s>")
    wait_until(editor, status="done")
    editor.wait_for("panel('chat'):find('Hello yourself')")
    draw = "require('stepstack.chat.transcript').reset(...) vim.cmd.redraw()"
    opening = timed(editor.lua, draw, list(earlier_items()))
    lines = editor.lua("return #vim.split(panel('chat'), '\\n')")
    print(f"drawing {MESSAGES} messages ({lines:,} lines): {opening:.0f} ms")
    editor.nvim.input("Tell me more<C-s>")
    pieces.put("Well: ")
    editor.wait_for("panel('chat'):find('Well:')")
    met = [
        report("endpoint to screen", [timed(stream, n) for n in range(TOKENS)], TOKEN_TARGET_MS),
        report("a key, while streaming", [*map(type_while_streaming, range(KEYS))], KEY_TARGET_MS),
    ]
    pieces.put(None)
    press("<Esc><C-w>k")
    return [*met, report("a page up", [timed(press, "<C-b>") for _ in range(100)], KEY_TARGET_MS)]


def main():
    pieces = queue.Queue()
    replies = ["Hello yourself.", Stream(live=iter(pieces.get, None))]
    with tempfile.TemporaryDirectory() as scratch, ScriptedEndpoint(replies) as endpoint:
        os.environ["STEPSTACK_HOME"] = str(Path(scratch, "home"))
        folder = write_project(Path(scratch, "shop"), shop.FILES)
        with with_plugin(folder, OPTIONS, endpoint.env) as editor:
            editor.command("edit cart.py")
            return 0 if all(measure(editor, pieces)) else 1


if __name__ == "__main__":
    sys.exit(main())
