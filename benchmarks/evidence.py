"""Replays the changes between consecutive releases, for the evidence's accuracy and its cost.

python -m benchmarks.evidence agreement [PROJECT ...]
python -m benchmarks.evidence time [PROJECT ...]

`agreement` compares the evidence with the project's own runner and coverage tool. It also checks
each change with its fix left out, and with a test that asserts nothing in place of its tests.

`time` checks the first four changes of each project with evidence and without, one straight after
the other, in alternating order. Each side has a new project folder and an empty cache, and does
what a run does: the baseline, then the quick checks and the full checks of the change. `wait` is
the time after the baseline, which a run takes while the model writes; `whole` includes it, as
`check --since` does. Processor time covers the whole, with all child processes. Stepstack's own
imports are left out by one discarded round.
"""

import json
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

from benchmarks.own_tools import as_counted, changed_lines, shown
from benchmarks.releases import PROJECTS, Files, Project, install_node_tools, release, written
from stepstack.checks.checker import Checker
from stepstack.core.cancel import CancelToken
from stepstack.core.findings import ALL_TESTS, Verdict
from stepstack.core.settings import Folders, Settings
from stepstack.sandbox.sandbox import Sandbox
from stepstack.scripts.check.script_checker import check_script_file
from stepstack.workspace.workspace import Workspace

Row = dict[str, Any]

TIMED_PAIRS = 4
IDLE_TESTS = {
    "pytest": ("test_idle.py", "def test_idle():\n    pass\n"),
    "node": ("test/idle.test.js", "require('node:test')('idle', () => {})\n"),
    "tape": ("test/idle.js", "require('tape')('idle', (t) => { t.pass('idle'); t.end() })\n"),
    "mocha": ("test/idle.js", "(global.it || test)('idle', () => {})\n"),
    "jest": ("src/__tests__/idle.js", "it('idle', () => {})\n"),
}


@dataclass(frozen=True)
class Change:
    project: Project
    name: str
    old_code: Files
    old_tests: Files
    code: Files
    tests: Files

    @property
    def old(self) -> Files:
        return {**self.old_code, **self.old_tests}

    @property
    def new(self) -> Files:
        return {**self.code, **self.tests}


def changes(names: list[str], most: int | None) -> Iterator[Change]:
    """Yield one change of each project in turn."""
    chosen = [project for project in PROJECTS if not names or project.name in names]
    rounds = zip_longest(*([(p, *pair) for pair in islice(p.pairs(), most)] for p in chosen))
    for project, before, after in (case for cases in rounds for case in cases if case):
        name = f"{project.name} {before} to {after}"
        yield Change(project, name, *release(project, before), *release(project, after))


@contextmanager
def checking(old: Files, scratch: Path, evidence: bool) -> Iterator[Callable[[Files], Verdict]]:
    """Take the baseline, and give a function that checks other files in its place."""
    root, home = written(old, scratch), Path(tempfile.mkdtemp(dir=scratch))
    settings = Settings(Folders(home, home, home), python=sys.executable, evidence=evidence)
    checker, cancel = Checker(settings, Sandbox(root, settings), check_script_file), CancelToken()
    with closing(Workspace(root)) as workspace, closing(checker):
        base = workspace.snapshot()
        checker.start_baseline(base, cancel)
        checker.check_change(base, cancel, full=False, goals=[ALL_TESTS])

        def check(new: Files) -> Verdict:
            tree = base.with_changes({**dict.fromkeys(old), **new})
            quick = checker.check_change(tree, cancel, full=False, full_follows=True)
            return quick if quick.errors else checker.check_change(tree, cancel, full=True)

        yield check


def compared(change: Change, scratch: Path) -> Row:
    project, without_fix = change.project, {**change.old_code, **change.tests}
    before = shown(project, without_fix, scratch, measured=False)
    after = shown(project, change.new, scratch, measured=True)
    path, idle_test = IDLE_TESTS[project.runner]
    idle = {path: idle_test.encode()}
    with checking(change.old, scratch, evidence=True) as check:
        verdict = check(change.new)
        no_fix = check(without_fix).evidence
        no_test = check({**change.code, **change.old_tests, **idle}).evidence
    evidence, fixed = verdict.evidence, after.passed & before.failed
    if evidence is None:
        return {"skipped": verdict.reason}
    unloaded = after.passed - before.passed - before.failed
    not_run = as_counted({(each.path, each.line) for each in evidence.not_run}, change.code)
    missed = after.missed & as_counted(changed_lines(change.old_code, change.code), change.code)
    return {
        "runner": project.runner,
        "level": evidence.level,
        "expected_fixed": len(fixed),
        "fixed": len(evidence.fixed),
        "unloaded": len(unloaded),
        "flaky": evidence.flaky,
        "fixed_differs": sorted((set(evidence.fixed) - unloaded) ^ fixed),
        "not_run": len(not_run),
        "not_run_extra": sorted(not_run - missed),
        "not_run_lacks": sorted(missed - not_run),
        "unmeasured": evidence.reason,
        "idle_test_ran": bool(no_test and any("idle" in test for test in no_test.pass_before)),
        "false_proof": bool(no_fix and no_fix.fixed)
        or bool(no_test and any("idle" in test for test in no_test.fixed)),
    }


def timed(change: Change, scratch: Path, evidence_first: bool) -> Row:
    row: Row = {"runner": change.project.runner}
    for evidence in (evidence_first, not evidence_first):
        began, used = time.monotonic(), sum(os.times()[:4])
        with checking(change.old, scratch, evidence) as check:
            ready = time.monotonic()
            verdict = check(change.new)
            ended = time.monotonic()
        seconds = {"wait": ended - ready, "whole": ended - began}
        seconds["processor"] = sum(os.times()[:4]) - used
        row["with" if evidence else "without"] = {k: round(s, 2) for k, s in seconds.items()}
        row["confined"] = verdict.confined
    return row


def agreement_summary(rows: list[Row]) -> Row:
    replayed = [row for row in rows if "skipped" not in row]
    fixes = [row for row in replayed if row["expected_fixed"]]
    return {
        "changes": len(rows),
        "replayed": len(replayed),
        "with_a_test_that_failed_before": len(fixes),
        "of_them_in_javascript": sum(row["runner"] != "pytest" for row in fixes),
        "fixed_agrees": sum(not row["fixed_differs"] for row in replayed),
        "not_run_agrees": sum(not (r["not_run_extra"] or r["not_run_lacks"]) for r in replayed),
        "idle_tests_ran": sum(row["idle_test_ran"] for row in replayed),
        "false_proofs": sum(row["false_proof"] for row in replayed),
    }


def time_summary(rows: list[Row]) -> Row:
    python = [row for row in rows if row["runner"] == "pytest"]
    groups = {"all": rows, "python": python, "javascript": [r for r in rows if r not in python]}
    return {
        f"{name} {kind}": _added(group, kind)
        for name, group in groups.items()
        for kind in ("wait", "whole", "processor")
        if group
    }


def _added(rows: list[Row], kind: str) -> str:
    shares = [row["with"][kind] / row["without"][kind] - 1 for row in rows]
    total = sum(row["with"][kind] for row in rows) / sum(row["without"][kind] for row in rows) - 1
    return (
        f"{statistics.median(shares):+.0%} at the median of {len(rows)}, "
        f"from {min(shares):+.0%} to {max(shares):+.0%}; {total:+.0%} in all"
    )


def main(mode: str, names: list[str]) -> None:
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # Those here are not the projects' own.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    install_node_tools()
    rows: list[Row] = []
    for change in changes(names, TIMED_PAIRS if mode == "time" else None):
        with tempfile.TemporaryDirectory() as folder:
            if mode == "agreement":
                rows.append(compared(change, Path(folder)))
            else:
                if not rows:
                    timed(change, Path(folder), evidence_first=True)
                rows.append(timed(change, Path(folder), evidence_first=len(rows) % 2 == 0))
        print(json.dumps({"case": change.name, **rows[-1]}), flush=True)
    print(json.dumps((time_summary if mode == "time" else agreement_summary)(rows), indent=2))


if __name__ == "__main__":
    if sys.argv[1:2] not in (["agreement"], ["time"]):
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2:])
