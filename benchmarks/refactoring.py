"""Renames and moves, chosen at random in a real project and judged by that project's own tests.

python -m benchmarks.refactoring [--project sqlparse==0.5.3 --package sqlparse]

A refactoring that breaks the tests without having reported an uncertain reference is a fault.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

from benchmarks.sdists import fetch_sdist
from stepstack.core.errors import InvalidReply
from stepstack.core.text import readable
from stepstack.edits.refactor.move import move
from stepstack.edits.refactor.rename import rename
from stepstack.syntax.outline import definitions, walk
from stepstack.workspace.workspace import Workspace


def passes(project, contents):
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(shutil.copytree(project, Path(scratch, "copy")))
        for path, data in contents.items():
            (copy / path).parent.mkdir(parents=True, exist_ok=True)
            if data is None:
                (copy / path).unlink()
            else:
                (copy / path).write_bytes(data)
        command = [sys.executable, "-m", "pytest", "-qx", "-o", "pythonpath=. src"]
        return subprocess.run(command, cwd=copy, capture_output=True).returncode == 0


def jobs(tree, package, count, seed):
    files = sorted(p for p in tree.paths if p.startswith(f"{package}/") and p.endswith(".py"))
    symbols = [
        (f"{path}:{each.qualified}", f"{each.name}_renamed")
        for path in files
        for each in walk(definitions(path, readable(tree.read(path))))
        if not each.name.startswith("__")
    ]
    chooser = random.Random(seed)
    for symbol, new_name in chooser.sample(symbols, count):
        yield rename, symbol, new_name
    modules = [path for path in files if "/__" not in path]
    for path in chooser.sample(modules, min(count // 2, len(modules))):
        yield move, path, chooser.choice([f"{package}/deep/er/moved.py", f"{path[:-3]}_moved.py"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--project", default="sqlparse==0.5.3")
    parser.add_argument("--package", default="sqlparse")
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    project = fetch_sdist(options.project)
    if not passes(project, {}):
        sys.exit("The project's tests fail before any change.")
    with closing(Workspace(project)) as workspace:
        tree = workspace.snapshot()
    outcomes = Counter()
    for refactor, old, new in jobs(tree, options.package, options.count, options.seed):
        try:
            result = refactor(tree, old, new)
        except InvalidReply as refusal:
            outcome, detail = "refused", refusal
        else:
            broken = "red, reported" if result.uncertain else "red, NOT reported"
            outcome = "green" if passes(project, result.contents) else broken
            detail = f"{len(result.contents)} files, {len(result.uncertain)} uncertain"
        outcomes[f"{refactor.__name__}: {outcome}"] += 1
        print(f"{outcome:18} {old} -> {new} ({detail})", flush=True)
    for outcome, count in sorted(outcomes.items()):
        print(f"{count:3} {outcome}")


if __name__ == "__main__":
    main()
