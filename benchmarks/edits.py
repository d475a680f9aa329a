"""Times one edit, in each reply form, to files of growing size.

python -m benchmarks.edits [LINES ...]

A figure is the processor time to read the reply, apply it and check the syntax. Loading the
parsers happens once in a process, and is reported on its own line. A second table times each use
of the diff when one field changes in each of many like records.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from stepstack.core.changes import FileChange, unified_diff
from stepstack.edits.apply.apply_reply import Scope, apply_reply
from stepstack.edits.parse.reply import parse_reply
from stepstack.lsp.delivery.text_edits import text_edits
from stepstack.workspace.merge import rebase
from stepstack.workspace.snapshot import Snapshot
from stepstack.workspace.workspace import Workspace

SIZES = (12_500, 25_000, 50_000, 100_000)
RECORDS = (2_000, 4_000)
REPEATS = 3
PYTHON = """\
    def step_{0}(self, x):
        if x > {0}:
            x -= 1
        return x + {1}

"""
JAVASCRIPT = "function step_{0}(x) {{\n  if (x > {0}) x -= 1;\n  return x + {1};\n}}\n\n"


def scenarios(lines: int) -> dict[str, tuple[str, str, str, str]]:
    """By name: a path, its text, a reply, and the text that must result."""
    count = lines // 5
    middle = count // 2
    old, new = f"        return x + {middle}\n", "        return x + -1\n"

    def source(template: str, changed: int) -> str:
        return "".join(template.format(n, -1 if n == changed else n) for n in range(count))

    before, after = ("import os\nclass Steps:\n" + source(PYTHON, n) for n in (-1, middle))
    method = PYTHON.format(middle, -1).replace("    ", "  ")
    replies = {
        "search and replace": f"<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n",
        "the same, not indented": f"<<<<<<< SEARCH\n{old[8:]}=======\n{new[8:]}>>>>>>> REPLACE\n",
        "unified diff": f"```diff\n@@ -1 +1 @@\n-{old}+{new}```\n",
        "patch": f"*** Begin Patch\n*** Update File: big.py\n-{old}+{new}*** End Patch\n",
        "Python method": f"```python\n{method}```\n",
    }
    found = {name: ("big.py", before, f"big.py\n{text}", after) for name, text in replies.items()}
    found["the same, without a path"] = "big.py", before, replies["Python method"], after
    function = f"big.js\n```js\n{JAVASCRIPT.format(middle, -1)}```\n"
    found["JavaScript function"] = (
        "big.js",
        source(JAVASCRIPT, -1),
        function,
        source(JAVASCRIPT, middle),
    )
    return found


def seconds(empty: Snapshot, path: str, before: str, reply: str, after: str) -> float:
    tree = empty.with_changes({path: before.encode()})
    start = time.process_time()
    applied = apply_reply(parse_reply(reply), tree, Scope())
    taken = time.process_time() - start
    if applied.contents != {path: after.encode()}:
        raise SystemExit(f"The edit to {path} gave the wrong text.")
    return taken


def diff_seconds(empty: Snapshot, count: int) -> dict[str, float]:
    """Time each use of the diff on `count` records that all change in one field."""
    before, after = (
        "".join(f"[{n}]\nname = item {n}\nenabled = {flag}\nsize = 1\n\n" for n in range(count))
        for flag in ("no", "yes")
    )
    change = FileChange("a.ini", before.encode(), after.encode())
    tree = empty.with_changes({"a.ini": change.before})
    typed_in = empty.with_changes({"a.ini": b"; typed meanwhile\n" + before.encode()})
    reply = f"a.ini (whole file)\n```\n{after}```\n"
    uses: dict[str, Callable[[], object]] = {
        "applying the reply": lambda: apply_reply(parse_reply(reply), tree, Scope()),
        "unified diff": lambda: unified_diff([change]),
        "merge with the user's edit": lambda: rebase([change], typed_in),
        "edits for the editor": lambda: text_edits(before, after, "utf-16"),
    }
    times = {}
    for name, use in uses.items():
        start = time.process_time()
        use()
        times[name] = time.process_time() - start
    return times


def main() -> None:
    sizes = [int(argument) for argument in sys.argv[1:]] or SIZES
    with tempfile.TemporaryDirectory() as folder:
        empty = Workspace(Path(folder)).snapshot()
        loading = sum(seconds(empty, *scenario) for scenario in scenarios(20).values())
        rows: dict[str, list[float]] = {}
        for size in sizes:
            for name, scenario in scenarios(size).items():
                best = min(seconds(empty, *scenario) for _ in range(REPEATS))
                rows.setdefault(name, []).append(best)
        diffs = [diff_seconds(empty, count) for count in RECORDS]
    print(f"{'seconds, by lines in the file':30}" + "".join(f"{size:>10,}" for size in sizes))
    for name, times in rows.items():
        print(f"{name:30}" + "".join(f"{taken:10.2f}" for taken in times))
    print(f"{'loading the parsers, once':30}{loading:10.2f}")
    print(f"\n{'seconds, by changed records':30}" + "".join(f"{n:>10,}" for n in RECORDS))
    for name in diffs[0]:
        print(f"{name:30}" + "".join(f"{times[name]:10.2f}" for times in diffs))


if __name__ == "__main__":
    main()
