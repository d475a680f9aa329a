"""How soon a token is on screen, and typing and scrolling in a conversation of 500 messages.

python -m benchmarks.chat [vscode] [neovim] [terminal]

The conversation is made by 250 real runs, each with a tool call and an answer that holds code.
Each front opens it, and sends one more message. A loopback endpoint then gives its answer a token
at a time, and each token is timed from the endpoint to the screen.
"""

import os
import queue
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import stepstack
from benchmarks.chat import neovim, terminal, vscode
from benchmarks.chat.bench import Bench
from tests.editors import shop
from tests.support.endpoint import ScriptedEndpoint, Stream, tool
from tests.support.projects import write_project

FRONTS = {"vscode": vscode.measure, "neovim": neovim.measure, "terminal": terminal.measure}
MESSAGES = 500
TARGET_MS = 100
ANSWER = """\
Total {n} in `cart.py:5` is **not rounded**, so three items can cost 0.30000000000000004.

- Round once, at the end.
- Keep the *exact* prices until then.

```python
def total_{n}(prices, places=2):
    return round(sum(prices), places)
```
"""


def converse(folder: Path, replies: list[object]) -> None:
    run = None
    for n in range(MESSAGES // 2):
        replies += [tool("read", path="cart.py"), ANSWER.format(n=n)]
        report = stepstack.ask(f"Why is total {n} wrong?", after=run, root=folder)
        assert report.status == "done", report.reason
        run = report.run


def report(what: str, times: Sequence[float]) -> bool:
    """Print the times, and return whether they meet the target. A single time has none."""
    if len(times) == 1:
        print(f"{what}: {times[0]:.0f} ms")
        return True
    median, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"{what}: median {median:.0f} ms, p95 {p95:.0f} ms, worst {max(times):.0f} ms")
    return p95 <= TARGET_MS


def main(names: Sequence[str]) -> int:
    replies: list[object] = []
    met = []
    with (
        tempfile.TemporaryDirectory() as scratch,
        ScriptedEndpoint(lambda _: replies.pop(0), window=1_000_000) as endpoint,
    ):
        home = Path(scratch, "home")
        os.environ.update(endpoint.env, STEPSTACK_HOME=str(home), STEPSTACK_PROTOCOL="tools")
        folder = write_project(Path(scratch, "shop"), shop.FILES)
        converse(folder, replies)
        for name in names:
            pieces = queue.Queue[str | None]()
            replies.append(Stream(live=iter(pieces.get, None), text="\n\nThat is all."))
            bench = Bench(folder, endpoint, pieces, last_words=f"total_{MESSAGES // 2 - 1}")
            met += [report(f"{name}, {what}", times) for what, times in FRONTS[name](bench)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    if not set(sys.argv[1:]) <= FRONTS.keys():
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1:] or [*FRONTS]))
