"""What a warm check costs beside the bare commands. The bound is 1.2 times theirs, plus 0.2 s.

python -m benchmarks.checks [NAME...]
"""

import itertools
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from ruff.__main__ import find_ruff_bin

from benchmarks.installed import RELEASES, Release, install, opened, python_of
from stepstack.core.cancel import CancelToken

ROUNDS = 5


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def bare_commands(root: Path, changed: str, *, with_mypy: bool) -> None:
    commands: list[list[str | Path]] = [
        [find_ruff_bin(), "check", "--no-cache", "--no-fix", changed],
        [python_of(root), "-m", "pytest", "-q"],
    ]
    if with_mypy:
        target = changed.partition("/")[0]
        commands.append(["mypy", f"--python-executable={python_of(root)}", target])
    for command in commands:
        subprocess.run(command, cwd=root, capture_output=True)


def measure(release: Release) -> bool:
    root = install(release)
    with opened(root) as project:
        edits = (b"\n\n# Edit %d.\n" % number for number in itertools.count())

        def full_check() -> None:
            """Of a tree that was never seen before, so that no result is reused."""
            base = project.workspace.snapshot()
            edited = (base.read(release.source) or b"").rstrip() + next(edits)
            tree = base.with_changes({release.source: edited})
            verdict = project.checker.judge(tree, CancelToken(), full=True)
            assert verdict.green and verdict.tests_passed, verdict.reason

        configured = project.checker.commands(project.workspace.snapshot())
        with_mypy = "mypy" in configured and bool(shutil.which("mypy"))

        def by_hand() -> None:
            """After the same kind of edit, so that no tool's cache has less to do than ours."""
            file = root / release.source
            original = file.read_bytes()
            file.write_bytes(original.rstrip() + next(edits))
            try:
                bare_commands(root, release.source, with_mypy=with_mypy)
            finally:
                file.write_bytes(original)

        pairs = [(seconds(by_hand), seconds(full_check)) for _ in range(ROUNDS + 1)]
        confined = project.sandbox.confined
    bare, ours = (statistics.median(column) for column in zip(*pairs[1:], strict=True))
    bound = 1.2 * bare + 0.2
    print(
        f"{release.requirement}: bare {bare:.2f} s, checked {ours:.2f} s "
        f"({'confined' if confined else 'unconfined'}), bound {bound:.2f} s: "
        f"{'within' if ours <= bound else 'OVER'}"
    )
    return ours <= bound


if __name__ == "__main__":
    chosen = [release for release in RELEASES if release.name in sys.argv[1:] or not sys.argv[1:]]
    outcomes = [measure(release) for release in chosen]
    sys.exit(not all(outcomes))
