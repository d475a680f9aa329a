"""Times one edit, in each reply form, to files of growing size.

python -m benchmarks.edits [LINES ...]

A figure is the processor time to read the reply, apply it and check the syntax. Loading the
parsers happens once in a process, and is reported on its own line.
"""

import sys
import tempfile
import time
from pathlib import Path

from stepstack.edits.apply.apply_reply import Scope, apply_reply
from stepstack.edits.parse.reply import parse_reply
from stepstack.workspace.snapshot import Snapshot
from stepstack.workspace.workspace import Workspace

SIZES = (12_500, 25_000, 50_000, 100_000)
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
    print(f"{'seconds, by lines in the file':30}" + "".join(f"{size:>10,}" for size in sizes))
    for name, times in rows.items():
        print(f"{name:30}" + "".join(f"{taken:10.2f}" for taken in times))
    print(f"{'loading the parsers, once':30}{loading:10.2f}")


if __name__ == "__main__":
    main()
