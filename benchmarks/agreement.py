"""Do the checks agree with plain pytest on real projects, and see a planted bug?

python -m benchmarks.agreement [NAME...]
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.installed import RELEASES, Release, install, opened, python_of
from stepstack.checks.discovery.runners import runners_of
from stepstack.checks.tests.execution import Executor, TestRunOptions
from stepstack.core.cancel import CancelToken

_VERBOSE_LINE = re.compile(r"^(\S+::.*?) (PASSED|FAILED|ERROR|SKIPPED|XFAIL|XPASS)\b", re.MULTILINE)
_STATUS = {"PASSED": "passed", "XPASS": "passed", "SKIPPED": "skipped", "XFAIL": "skipped"}

# Small projects in other languages.
OTHERS = {
    "node": {
        "package.json": '{"scripts": {"test": "node --test"}}',
        "sum.js": "exports.sum = (a, b) => a + b;\n",
        "sum.test.js": 'require("node:test")("sums", () =>\n'
        '  require("node:assert").equal(require("./sum.js").sum(1, 2), 3));\n',
    },
    "rust": {
        "Cargo.toml": '[package]\nname = "sum"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": "pub fn sum(a: i32, b: i32) -> i32 { a + b }\n",
        "tests/sum.rs": "#[test]\nfn sums() { assert_eq!(sum::sum(1, 2), 3); }\n",
    },
}


def plain_pytest(root: Path) -> dict[str, str]:
    """Read from pytest's own words, so that it owes nothing to our probe."""
    command = [python_of(root), "-m", "pytest", "--verbosity=1", "--tb=no", "-rN"]
    env = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    output = subprocess.run(command, cwd=root, env=env, capture_output=True, text=True).stdout
    return {test: _STATUS.get(word, "failed") for test, word in _VERBOSE_LINE.findall(output)}


def check(root: Path) -> tuple[int, set[str]]:
    """The exit status of `stepstack check`, and the tests that it says fail."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        command = [sys.executable, "-m", "stepstack", "check", "--json", "-C", root]
        env = {**os.environ, "STEPSTACK_HOME": home}
        done = subprocess.run(command, env=env, capture_output=True, text=True)
    return done.returncode, {f["test"] for f in json.loads(done.stdout)["findings"] if f["test"]}


@contextmanager
def planted(file: Path, right: str, wrong: str) -> Iterator[bytes]:
    original = file.read_bytes()
    assert right.encode() in original, f"{file} does not hold {right!r}"
    file.write_bytes(original.replace(right.encode(), wrong.encode(), 1))
    try:
        yield file.read_bytes()
    finally:
        file.write_bytes(original)


def failing(results: dict[str, str]) -> set[str]:
    return {test for test, status in results.items() if status == "failed"}


def compare(release: Release) -> bool:
    root = install(release)
    expected = plain_pytest(root)
    status, failures = check(root)
    agreed = {"check": failures == failing(expected) and status == bool(failures)}
    with planted(root / release.source, release.right, release.wrong) as buggy:
        broken = failing(plain_pytest(root))
        agreed["bug on disk"] = broken > failures and check(root) == (1, broken)
    for route, sandbox in (("sandbox", True), ("plain copy", False)):
        with opened(root, sandbox=sandbox) as project:
            tree, cancel = project.workspace.snapshot(), CancelToken()
            executor = Executor(project.settings, project.sandbox)
            run = executor.run(
                tree, runners_of(tree, project.settings)[0], TestRunOptions(), cancel
            )
            ours = {test: case.status for test, case in run.results.items()}
            agreed[f"each test, {route}"] = ours == expected
            # The bug is only in the copy, so a test that imported the original would miss it.
            verdict = project.checker.judge(
                tree.with_changes({release.source: buggy}), cancel, full=True
            )
            seen = {finding.test for finding in verdict.errors if finding.test}
            agreed[f"bug in an edit, {route}"] = bool(seen) and seen <= broken - failures
    wrong = [name for name, ok in agreed.items() if not ok]
    outcome = "DISAGREES on " + "; ".join(wrong) if wrong else "agrees"
    print(
        f"{release.requirement} ({release.layout}): {len(expected)} tests, "
        f"{len(failures)} failing, {len(broken)} with the bug: {outcome}"
    )
    return not wrong


def red_and_green(name: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        for path, text in OTHERS[name].items():
            Path(folder, path).parent.mkdir(exist_ok=True)
            Path(folder, path).write_text(text)
        green = check(Path(folder))
        source = next(path for path, text in OTHERS[name].items() if "a + b" in text)
        with planted(Path(folder, source), "a + b", "a - b"):
            red = check(Path(folder))
    print(f"{name}: exit {green[0]}, then with the bug exit {red[0]} for {sorted(red[1])}")
    return green == (0, set()) and red[0] == 1 and len(red[1]) == 1


if __name__ == "__main__":
    names = sys.argv[1:] or [*(release.name for release in RELEASES), *OTHERS]
    outcomes = [compare(release) for release in RELEASES if release.name in names]
    outcomes += [red_and_green(name) for name in OTHERS if name in names]
    sys.exit(not all(outcomes))
