"""How often the ranking of suspects finds a planted fault's function in real projects.

python -m benchmarks.suspects [--seed N] [--faults N] [NAME...]
"""

import argparse
import ast
import random
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from benchmarks.installed import RELEASES, Release, install, opened
from stepstack.core.cancel import CancelToken
from stepstack.syntax.test_files import is_test_file
from stepstack.workspace.snapshot import Snapshot

_SLIPS = {
    " == ": " != ",
    " != ": " == ",
    " + ": " - ",
    " - ": " + ",
    " < ": " >= ",
    " > ": " <= ",
    " and ": " or ",
    " or ": " and ",
    "if not ": "if ",
    " is not ": " is ",
    " is None": " is not None",
    "True": "False",
    "[0]": "[-1]",
}


@dataclass(frozen=True)
class Fault:
    path: str
    function: range
    text: str


def faults(tree: Snapshot, package: str) -> dict[str, list[Fault]]:
    found = defaultdict(list)
    for path in sorted(tree.paths):
        if path.startswith(package) and path.endswith(".py") and not is_test_file(path):
            text = tree.peek_text(path)
            for node in ast.walk(ast.parse(text)):
                if isinstance(node, ast.FunctionDef):
                    lines = range(node.lineno, (node.end_lineno or 0) + 1)
                    for kind, changed in _spoiled(node, text.split("\n")):
                        found[kind].append(Fault(path, lines, "\n".join(changed)))
    return found


def _spoiled(function: ast.FunctionDef, lines: list[str]) -> Iterator[tuple[str, list[str]]]:
    body = function.body[1:] if ast.get_docstring(function) else function.body
    if not body or body[0].lineno == function.lineno:
        return
    first, last = body[0].lineno - 1, function.end_lineno or 0
    yield "emptied body", [*lines[:first], " " * body[0].col_offset + "pass", *lines[last:]]
    for index in range(first, last):
        code = re.split(r"[#\"']", lines[index])[0]
        for right, wrong in _SLIPS.items():
            if right in code:
                slipped = lines[index].replace(right, wrong, 1)
                yield "one-line bug", [*lines[:index], slipped, *lines[index + 1 :]]


def ranks(release: Release, seed: int, wanted: int) -> Iterator[tuple[str, int | None]]:
    """Faults that no test catches, or that stop the tests from loading, are passed over."""
    with opened(install(release), test_timeout=120) as project:
        base, cancel = project.workspace.snapshot(), CancelToken()
        for kind, candidates in faults(base, release.source.rpartition("/")[0]).items():
            random.Random(seed).shuffle(candidates)
            ranked = 0
            for fault in candidates:
                tree = base.with_changes({fault.path: fault.text.encode()})
                errors = project.checker.check_change(tree, cancel, full=True).errors
                tests = [e.test for e in errors if e.code == "test-failed" and "::" in e.test]
                if not tests:
                    continue
                hits = (
                    place
                    for place, span in enumerate(project.checker.suspects(tree, tests, cancel), 1)
                    if span.path == fault.path and span.first in fault.function
                )
                yield kind, next(hits, None)
                if (ranked := ranked + 1) == wanted:
                    break


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--faults", type=int, default=5, help="of each kind, in each project")
    options = parser.parse_args()
    places = defaultdict(list)
    for release in RELEASES:
        if release.name in options.names or not options.names:
            for kind, place in ranks(release, options.seed, options.faults):
                places[kind].append(place)
                print(f"{release.name}, {kind}: rank {place}", flush=True)
    for kind, found in places.items():
        tops = (f"top {n}: {sum(bool(p and p <= n) for p in found)}" for n in (1, 3, 10))
        print(f"{kind}, of {len(found)}: {', '.join(tops)}")


if __name__ == "__main__":
    main()
