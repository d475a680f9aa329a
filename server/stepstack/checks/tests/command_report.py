"""The results of a runner that the probe cannot report from."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from stepstack.checks.command_output import CommandOutput
from stepstack.checks.discovery.dependencies import blocked_by_sandbox, missing_module_in
from stepstack.checks.tests.report_formats import (
    Reported,
    count_in_summary,
    distinct,
    read_junit,
    read_output,
)
from stepstack.checks.tests.suite_run import CaseResult, SuiteRun

_NOT_FOUND = (126, 127, 9009)
_NOT_FETCHED = re.compile(
    r"no matching package named|failed to get `.*` as a dependency|failed to download"
    r"|missing go\.sum entry|go: .*dial tcp|rustup could not choose"
)
_NO_REPORTS = {".git", "node_modules", ".venv", "venv", ".tox", "__pycache__"}


def xml_files(folder: Path) -> set[tuple[Path, int]]:
    """With their times, so that only what a run wrote is read."""
    found = set()
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in _NO_REPORTS]
        paths = (Path(parent, name) for name in files if name.endswith(".xml"))
        found |= {(path, path.lstat().st_mtime_ns) for path in paths if not path.is_symlink()}
    return found


def run_from_output(output: CommandOutput, reports: Iterable[Path]) -> SuiteRun:
    reported = [
        each for path in sorted(reports) for each in read_junit(path.read_text("utf-8", "replace"))
    ] or read_output(output.text)
    results = {each.test: _case(each, output) for each in _named(reported, output)}
    run = SuiteRun(
        results,
        itemised=bool(reported) or "running 0 tests" in output.text,
        counted=count_in_summary(output.text),
        silent=not output.text.strip(),
    )
    if output.timed_out:
        hint = "It never finished. Look for a loop or a wait that cannot end."
        last = output.finding(text="\n".join(output.text.split("\n")[-6:]))
        message = f"{output.runner} did not finish"
        return replace(run, stopped=replace(last, code="timeout", message=message, detail=hint))
    if output.status in _NOT_FOUND:
        problem = output.finding().detail
        return replace(run, not_set_up=f"{output.runner} could not start: {problem} Install it.")
    if output.status and (unfetched := _NOT_FETCHED.search(output.text)):
        fix = "Run it once yourself, so that it fetches what it needs."
        return replace(run, not_set_up=f"{output.runner} stopped with: {unfetched[0]}. {fix}")
    return run


def _named(reported: list[Reported], output: CommandOutput) -> Iterable[Reported]:
    named = [each._replace(test=output.folder + each.test) for each in reported]
    # Node counts a file as a passing test when it declares none, or exits before it can.
    return distinct([e for e in named if e.status == "failed" or e.test not in output.tree.paths])


def _case(reported: Reported, output: CommandOutput) -> CaseResult:
    if reported.status != "failed":
        return CaseResult(reported.status)
    return CaseResult(
        "failed",
        output.finding(reported.test, reported.text),
        # Node reports a file that would not load, and Go a package, as one failing test.
        uncollected=reported.test in output.tree.paths or "[build failed]" in reported.text,
        missing_module=missing_module_in(reported.text),
        blocked_by_sandbox=blocked_by_sandbox(reported.text),
    )
