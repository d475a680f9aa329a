"""The results of a runner that the probe cannot report from."""

import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from stepstack.checks.command_output import CommandOutput
from stepstack.checks.discovery.dependencies import missing_module_in
from stepstack.checks.tests.report_formats import (
    Reported,
    count_in_summary,
    distinct,
    read_jest,
    read_junit,
    read_output,
)
from stepstack.checks.tests.suite_run import CaseResult, SuiteRun

_NOT_FOUND = (126, 127, 9009)
_NOT_FETCHED = re.compile(
    r"no matching package named|failed to get `.*` as a dependency|failed to download"
    r"|missing go\.sum entry|go: .*dial tcp|rustup could not choose"
    r"|go: .*(requires go|toolchain not available)|in offline mode"
    r"|Could NOT find|Could not find a package"
)
_NOT_LOADED = re.compile(r'\[(build|setup) failed\]|"before (all|each)" hook')
_NO_REPORTS = {".git", "node_modules", ".venv", "venv", ".tox", "__pycache__"}


def xml_files(folder: Path) -> set[tuple[Path, int]]:
    """With their times, so that only what a run wrote is read."""
    found = set()
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if name not in _NO_REPORTS]
        paths = (Path(parent, name) for name in files if name.endswith(".xml"))
        found |= {(path, path.lstat().st_mtime_ns) for path in paths if not path.is_symlink()}
    return found


def run_from_output(output: CommandOutput, reports: Sequence[str], tool: str) -> SuiteRun:
    """Return the results in the reports that a runner wrote, or else in what it printed."""
    read = read_jest if tool in ("jest", "vitest") else partial(read_junit, titled=tool == "mocha")
    reported = [each for text in reports for each in read(text)] or read_output(output.text)
    unhandled = re.search(r"Unhandled (Errors?|Rejection).*", output.text, re.DOTALL)
    if tool == "vitest" and output.status and unhandled:
        reported.append(Reported("unhandled errors", "failed", unhandled[0]))
    results = {each.test: _case(each, output) for each in _named(reported, output)}
    # A panic ends the tests of its Go package.
    panics = [t for t, case in results.items() if tool == "go test" and "\npanic: " in case.text]
    run = SuiteRun(
        results,
        itemised=bool(reported) or "running 0 tests" in output.text,
        counted=count_in_summary(output.text),
        unfinished=tuple(f"the tests after {test} did not run" for test in panics),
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
    def with_folder(test: str) -> str:
        short = output.clean(test)
        file, separator, names = short.partition("::")
        is_whole = short != test and file.replace("\\", "/") in output.tree.paths
        return file.replace("\\", "/") + separator + names if is_whole else output.folder + short

    named = [each._replace(test=with_folder(each.test)) for each in reported]
    # Node counts a file as a passing test when it declares none, or exits before it can.
    return distinct([e for e in named if e.status == "failed" or e.test not in output.tree.paths])


def _case(reported: Reported, output: CommandOutput) -> CaseResult:
    if reported.status != "failed":
        return CaseResult(reported.status, text=reported.text[-2000:])
    return CaseResult(
        "failed",
        output.finding(reported.test, reported.text),
        # Node reports a file that would not load, and Go a package, as one failing test.
        uncollected=reported.test in output.tree.paths
        or bool(_NOT_LOADED.search(f"{reported.test} {reported.text}")),
        missing_module=missing_module_in(reported.text),
        text=reported.text[:20_000],
    )
