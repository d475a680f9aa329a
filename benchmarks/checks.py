"""What a warm check costs beside the bare commands. The bound is 1.2 times theirs, plus 0.2 s.

python -m benchmarks.checks [NAME...]

The names are those of `benchmarks.agreement`, and `workspace` for one leaf of 50 npm packages.
Evidence is switched off, since `benchmarks.evidence` measures its cost.
"""

import itertools
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from ruff.__main__ import find_ruff_bin

from benchmarks.agreement import Subject, chosen
from benchmarks.installed import opened, python_of
from stepstack.core.cancel import CancelToken

ROUNDS = 5
PACKAGES = 50


def seconds(action: Callable[[], object]) -> float:
    started = time.perf_counter()
    action()
    return time.perf_counter() - started


def bare_commands(root: Path, source: str, names: set[str]) -> list[list[str | Path]]:
    """Return what a person would type to run the checks of these names."""
    python, npm, build = python_of(root), shutil.which("npm") or "npm", f"../{root.name}-build"
    commands: dict[str, list[list[str | Path]]] = {
        "syntax": [],
        "ruff": [[find_ruff_bin(), "check", "--no-cache", "--no-fix", source]],
        "ruff format": [[find_ruff_bin(), "format", "--no-cache", "--check", source]],
        "mypy": [[python, "-m", "mypy", *([] if source.startswith("src/") else ["."])]],
        "pyright": [["pyright", "--pythonpath", python]],
        "flake8": [[python, "-m", "flake8", Path(source).parent]],
        "pytest": [[python, "-m", "pytest", "-q"]],
        "eslint": [[npm, "run", "lint"]],
        "npm test": [[npm, "test", "--prefix", str(Path(source).parent)]],
        "go test": [["go", "test", "./..."]],
        "cargo test": [["cargo", "test"]],
        "ctest": [["cmake", "--build", build, "--parallel", "2"], ["ctest", "--test-dir", build]],
    }
    return [command for name in sorted(names) for command in commands[name]]


def measure(subject: Subject) -> bool:
    root, numbers, ran = subject.prepare(), itertools.count(), set()
    file = root / subject.source
    original = file.read_bytes()
    with opened(root, evidence=False) as project:

        def full_check() -> None:
            """Check a tree that was never seen before, so that no result is reused."""
            edited = {subject.source: subject.with_comment(original, next(numbers))}
            tree = project.workspace.snapshot().with_changes(edited)
            verdict = project.checker.check_change(tree, CancelToken(), full=True)
            assert verdict.green and verdict.tests_passed, verdict.reason
            ran.update((c.name, c.folder) for c in verdict.checks if c.outcome != "not-run")

        def by_hand() -> None:
            """Make the same kind of edit, so that no tool's cache has less to do than ours."""
            file.write_bytes(subject.with_comment(original, next(numbers)))
            try:
                for command in bare_commands(root, subject.source, {name for name, _ in ran}):
                    subprocess.run(command, cwd=root, capture_output=True)
            finally:
                file.write_bytes(original)

        pairs = [(seconds(full_check), seconds(by_hand)) for _ in range(ROUNDS + 1)]
        confined = project.sandbox.confined
    ours, bare = (statistics.median(column) for column in zip(*pairs[1:], strict=True))
    bound, folders = 1.2 * bare + 0.2, {folder for name, folder in ran if name != "syntax"}
    print(
        f"{subject.name}: bare {bare:.2f} s, checked {ours:.2f} s "
        f"({'confined' if confined else 'unconfined'}, in {', '.join(sorted(folders))}), "
        f"bound {bound:.2f} s: {'within' if ours <= bound else 'OVER'}"
    )
    return ours <= bound and len(folders) == 1


def write_workspace(root: Path) -> Path:
    """Write packages that all depend on the first, so that each of the others is a leaf."""
    manifest = {"workspaces": ["packages/*"], "scripts": {"test": "npm test --workspaces"}}
    (root / "package.json").write_text(json.dumps(manifest))
    for number in range(PACKAGES):
        folder = root / "packages" / f"p{number}"
        folder.mkdir(parents=True)
        manifest = {"name": folder.name, "scripts": {"test": "node --test"}}
        manifest["dependencies"] = {"p0": "*"} if number else {}
        (folder / "package.json").write_text(json.dumps(manifest))
        (folder / "index.js").write_text("exports.n = 1;\n")
        test = 'require("node:test")("n", () => require("assert").equal(require(".").n, 1));\n'
        (folder / "index.test.js").write_text(test)
    return root


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        subjects = chosen(sys.argv[1:])
        if "workspace" in sys.argv[1:] or not sys.argv[1:]:
            root, leaf = write_workspace(Path(scratch)), "packages/p7/index.js"
            subjects.append(Subject("workspace", "JavaScript", lambda: root, None, leaf, "", ""))
        outcomes = [measure(subject) for subject in subjects]
    sys.exit(not all(outcomes))
