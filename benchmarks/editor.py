"""The language server as an editor feels it: start-up, code actions under load, and memory.

python -m benchmarks.editor
"""

import itertools
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.lsp.client import Client, span
from tests.support.endpoint import ScriptedEndpoint
from tests.support.projects import write_project

EMPTY_SERVER = "from pygls.lsp.server import LanguageServer; LanguageServer('e', '1').start_io()"
STARTS = 11
LINES = 5_000
MODULES = 4_000
EDITS = 10_000


def module(seed, functions):
    return "".join(
        f'def price_{seed}_{n}(items):\n    """Rule {n} of book {seed}."""\n'
        f"    return sum(item.cost_{n} for item in items)\n\n\n"
        for n in range(functions)
    )


def start_up(root):
    times = {"empty": [], "ours": []}
    for _ in range(STARTS):
        for name, command in (("empty", [sys.executable, "-c", EMPTY_SERVER]), ("ours", None)):
            began = time.perf_counter()
            with Client(root, command=command):
                times[name].append(time.perf_counter() - began)
    empty, ours = (statistics.median(times[name]) for name in ("empty", "ours"))
    print(f"initialize: {ours * 1000:.0f} ms, {ours / empty:.2f} times an empty pygls server")
    return ours / empty <= 1.2


def type_once(client, number):
    """Adds a character to a docstring, or takes it away. The client keeps no copy of the text."""
    line = number // 2 * 35 % LINES + 1
    change = {"range": span(line, 8, line, 8 + number % 2), "text": "" if number % 2 else "x"}
    document = {"uri": client.uri("big.py"), "version": number + 2}
    client.notify("textDocument/didChange", {"textDocument": document, "contentChanges": [change]})
    return line


def code_actions(client, endpoint):
    """From the start of the run and of a cold index, until the run has done ten steps."""
    run = client.command("run", "Add the new rules")["run"]
    times = []
    for number in itertools.count():
        if number % 2 == 0 and number >= 200 and len(endpoint.requests) > 10:
            break
        line = type_once(client, number)
        began = time.perf_counter()
        assert client.actions("big.py", span(line))
        times.append((time.perf_counter() - began) * 1000)
        assert not client.ended(), client.command("status")["reason"]
        time.sleep(0.02)
    client.command("cancel")
    client.outcome(run)
    median, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"code actions: median {median:.1f} ms, p95 {p95:.1f} ms, worst {max(times):.0f} ms")
    print(f"  {len(times)} requests, each after a keystroke, over {len(endpoint.requests)} calls")
    return p95 <= 30


def memory(client):
    def resident_after(edits):
        for number in range(edits):
            line = type_once(client, number)
            if number % 100 == 99:
                client.actions("big.py", span(line))
        return psutil.Process(client.process.pid).memory_info().rss / 2**20

    before, after = resident_after(1_000), resident_after(EDITS)
    print(f"memory: {before:.1f} MB, and {after:.1f} MB after {EDITS:,} edits")
    return after - before < 2


def main():
    replies = itertools.chain(
        ['```plan\nfor n in range(1000):\n    do(f"Add rule {n}")\n```'],
        (f"new_{n}.py\n```python\nRULE = {n}\n```" for n in itertools.count()),
    )
    with (
        tempfile.TemporaryDirectory() as scratch,
        ScriptedEndpoint(lambda _: next(replies)) as endpoint,
    ):
        os.environ["STEPSTACK_HOME"] = str(Path(scratch, "home"))
        met = [start_up(write_project(Path(scratch, "empty"), {}))]
        files = {f"books/b{n // 100}/m{n}.py": module(n, 20) for n in range(MODULES)}
        root = write_project(Path(scratch, "big"), files | {"big.py": module("big", LINES // 5)})
        with Client(root, env=endpoint.env, options={"settings": {"max_calls": 1000}}) as client:
            client.open("big.py")
            met += [code_actions(client, endpoint), memory(client)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
