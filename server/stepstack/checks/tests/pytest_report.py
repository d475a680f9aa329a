"""Reads the probe's events as the results of a run."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from stepstack.checks.command_output import CommandOutput
from stepstack.checks.tests.explain import RUNAWAY, Failure, explain
from stepstack.checks.tests.suite_run import CaseResult, SuiteRun
from stepstack.core.findings import Finding

ProbeEvent = dict[str, Any]

_STACK_LINE = re.compile(r'File "(.+)", line (\d+) in (\S+)')
_USAGE_ERROR = 4


def read_events(path: Path) -> list[ProbeEvent]:
    if not path.exists():
        return []
    # The last piece is empty, or a line that a kill cut short.
    return [json.loads(line) for line in path.read_text("utf-8").split("\n")[:-1]]


def run_from_events(events: Sequence[ProbeEvent], stacks: str, output: CommandOutput) -> SuiteRun:
    def of(kind: str) -> list[ProbeEvent]:
        return [event for event in events if event["event"] == kind]

    results: dict[str, CaseResult] = {}
    for event in (*of("uncollected"), *of("result")):
        # A test reports for each phase and subtest, and one failure is enough.
        test, case = event["id"], _case(event, output.clean)
        first = results[test] if test in results and results[test].status == "failed" else case
        if case.finding and event.get("subtest"):
            first = replace(
                first, subtests={**first.subtests, output.clean(event["subtest"]): case.finding}
            )
        results[test] = first
    pending = {test for event in of("collected") for test in event["ids"]} - results.keys()
    run = SuiteRun(
        results,
        frozenset(pending),
        selectable=True,
        seconds=max((event["after"] for event in of("start")), default=0),
        real_modules=tuple(path for event in of("origins") for path in event["real"]),
        installed_packages=frozenset(n for event in of("origins") for n in event["installed"]),
        memory=max((event["memory"] for event in of("finish")), default=0),
    )
    if output.status == _USAGE_ERROR and not run.failures:
        problem = output.finding()
        return replace(run, unexplained=problem, not_set_up=f"pytest stopped: {problem.detail}")
    running = "".join(event["id"] for event in of("start")[-1:])
    runaway = next((found for found in run.failures.values() if found.code == "timeout"), None)
    if runaway:
        results.pop(runaway.test)
        return replace(run, stopped=runaway, pending=run.pending | {runaway.test})
    if stacks or output.timed_out:
        return replace(run, stopped=_timeout(running, stacks, output))
    if of("abort") or len(of("finish")) < len(of("session")):
        failure = of("abort")[0]["failure"] if of("abort") else _crash(output)
        return replace(run, stopped=ended_early(explain(running, failure, output.clean)))
    return run


def ended_early(cause: Finding) -> Finding:
    return replace(
        cause,
        code="crash",
        message=f"The test run ended early. {cause.message}",
        detail=f"{cause.detail}\nThis ended the test run before all tests had run.".strip(),
    )


def _case(event: ProbeEvent, clean: Callable[[str], str]) -> CaseResult:
    failure = event.get("failure")
    if failure is None:
        return CaseResult(event["status"], text=event.get("reason", ""))
    said = [failure["message"], *failure.get("causes", ()), failure.get("address", "")]
    said += [frame["source"] for frame in failure["frames"][-1:]]
    return CaseResult(
        "failed",
        explain(event["id"], failure, clean),
        uncollected=event["event"] == "uncollected",
        missing_module=failure.get("missing") or "",
        text="\n".join(said),
        own_server=failure.get("own_server", False),
        subtests_entered=event.get("subtests_entered", 0),
    )


def _timeout(test: str, stacks: str, output: CommandOutput) -> Finding:
    failure = {"type": RUNAWAY, "message": "time", "frames": _frames(stacks, output)}
    return explain(test, failure, output.clean)


def _crash(output: CommandOutput) -> Failure:
    fatal = re.search(r"Fatal Python error: .*", output.text)
    message = fatal[0] if fatal else f"The process exited with status {output.status}."
    return {"type": "", "message": message, "frames": _frames(output.text, output) if fatal else []}


def _frames(dump: str, output: CommandOutput) -> list[dict[str, Any]]:
    """Return the project's frames in a faulthandler dump, where the main thread comes last."""
    main_thread = dump.rpartition("(most recent call first)")[2]
    return [
        {
            "path": path,
            "line": int(line),
            "function": name,
            "source": output.source(path, int(line)),
        }
        for file, line, name in reversed(_STACK_LINE.findall(main_thread))
        if (path := output.project_path(file))
    ]
