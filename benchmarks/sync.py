"""How long snapshots and the private copy take: `python -m benchmarks.sync`.

The made-up tree has Django's shape: about two files a folder, of 6 kB each. A real project is
copied first, and never changed.
"""

import argparse
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil

from stepstack.core.cancel import CancelToken
from stepstack.core.settings import Folders, Settings
from stepstack.sandbox.commands.runner import Command
from stepstack.sandbox.sandbox import Sandbox
from stepstack.workspace.workspace import Workspace

ROUNDS = 9


def make_tree(root, count):
    rng = random.Random(0)
    for number in range(count):
        file = root / f"app{number // 400}/part{number // 20}/unit{number // 2}/m{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"# {rng.randbytes(3000).hex()}\n")
    rules = (f"*.ext{n}\nfolder{n}/\n/docs/out{n}\n" for n in range(50))
    (root / ".gitignore").write_text("".join(rules))


def timed(action, rounds=1):
    samples = []
    for _ in range(rounds):
        wall, cpu = time.perf_counter(), time.process_time()
        action()
        samples.append((time.perf_counter() - wall, time.process_time() - cpu))
    wall, cpu = (
        round(statistics.median(column) * 1000, 1) for column in zip(*samples, strict=True)
    )
    return {"wall_ms": wall, "cpu_ms": cpu}


def command_overhead(sandbox, tree, edited):
    """What a command that writes one file costs beyond its own time, with an edit before each."""
    text = "echo $$ >>written.txt"

    def edit_and_run():
        nonlocal tree
        tree = tree.with_changes({edited: b"# %d\n" % time.time_ns()})
        found = sandbox.run_command(tree, Command(text, "run", 60), CancelToken()).changes
        assert list(found.contents) == ["written.txt"]
        tree = tree.with_changes(found.contents, found.executables)

    first = timed(edit_and_run)
    with tempfile.TemporaryDirectory() as folder:
        own = timed(lambda: subprocess.run(text, shell=True, cwd=folder, check=True), ROUNDS)
    whole = timed(edit_and_run, ROUNDS)
    overhead = {name: round(whole[name] - own[name], 1) for name in whole}
    return {"first_command": first, "command_overhead": overhead}


def measure(root, home, **choices):
    settings = Settings(Folders(home, home, home / "cache"), python=sys.executable, **choices)
    sandbox, workspace = Sandbox(root, settings), Workspace(root)

    def check_out(tree):
        with sandbox.checkout(tree, CancelToken()) as copy:
            return copy

    def save_and_sync(source):
        with (root / edited).open("a") as file:
            file.write("# saved\n")
        check_out(source.snapshot())

    def edit_and_sync():
        content = b"# %d\n" % time.time_ns()
        copy = check_out(base.with_changes({edited: content}))
        assert (copy.path / edited).read_bytes() == content

    memory = psutil.Process().memory_info().rss
    figures = {"cold_snapshot": timed(workspace.snapshot)}
    figures["snapshot_mb"] = round((psutil.Process().memory_info().rss - memory) / 1e6, 1)
    base = workspace.snapshot()
    edited = min(path for path in base.paths if path.endswith(".py"))
    figures["first_digest"] = timed(lambda: base.digest)
    figures["first_copy"] = timed(lambda: check_out(base))
    figures["sync_one_edit"] = timed(edit_and_sync, ROUNDS)
    figures |= command_overhead(sandbox, base, edited)
    figures["sync_one_save_unwatched"] = timed(lambda: save_and_sync(workspace), ROUNDS)
    with closing(Workspace(root, watch=True)) as watched:
        watched.snapshot()
        figures["sync_one_save_watched"] = timed(lambda: save_and_sync(watched), ROUNDS)
    return {"files": len(base.paths), "confined": sandbox.confined, **figures}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="?", type=int, default=7000)
    parser.add_argument("--project", type=Path, help="measure on a copy of this folder")
    parser.add_argument("--plain", action="store_true", help="measure without the sandbox")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "project")
        if arguments.project:
            shutil.copytree(arguments.project, root, symlinks=True)
        else:
            make_tree(root, arguments.files)
        settings = {"sandbox": not arguments.plain}
        for name, figure in measure(root, Path(folder, "home"), **settings).items():
            print(f"{name:26}{json.dumps(figure)}")


if __name__ == "__main__":
    main()
