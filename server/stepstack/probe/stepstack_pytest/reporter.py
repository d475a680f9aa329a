"""Writes what pytest does as JSON lines, at once, so that a crash loses nothing.

STEPSTACK_JOB names a JSON file that says what to run and where to report. PYTEST_DONT_REWRITE
"""

from __future__ import annotations

import json
import os
import sys
import unittest
from collections.abc import Generator
from typing import Any

import pytest

from .failures import Describer
from .guard import Guard, Runaway, peak_memory

_OPTION = f"-p {__name__}"
# Each of these would let an old failure, or an earlier run, hide a new failure.
_WHOLE_RUN = {
    "maxfail": 0,
    "continue_on_collection_errors": True,
    "lf": False,
    "stepwise": False,
    "stepwise_skip": False,
    "testmon": False,
    "usepdb": False,
}


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: Any) -> Generator[None, Any, None]:
    if "STEPSTACK_JOB" not in os.environ:
        yield
        return
    with open(os.environ["STEPSTACK_JOB"], encoding="utf-8") as file:
        reporter = Reporter(json.load(file), early_config)
    early_config.pluginmanager.register(reporter, "stepstack-reporter")
    outcome = yield
    if outcome.excinfo:
        reporter.conftest_failed(outcome.excinfo[1])


class Reporter:
    def __init__(self, job: dict[str, Any], config: Any) -> None:
        self._job = job
        self._config = config
        self._root = os.path.realpath(job["copy"])
        self._describer = Describer(self._root, job["offline"])
        self._excluded = tuple(job["excluded"])
        self._subtests_entered = 0
        self._guard = Guard(job)
        self._paths: dict[str, str] = {}
        self._files = None if job["files"] is None else set(job["files"])
        self._session: Any = None
        self._pid = os.getpid()
        # pytest-xdist's workers inherit this, and their results arrive through their parent.
        self._is_worker = "STEPSTACK_REPORTING" in os.environ
        os.environ["STEPSTACK_REPORTING"] = "1"
        self._log = open(job["report"], "a", encoding="utf-8")  # noqa: SIM115
        config.add_cleanup(self._close)
        self._write("session")
        self._guard.arm()

    def conftest_failed(self, error: BaseException) -> None:
        path = getattr(error, "path", None)
        if path is not None:
            failure = self._describer.describe(error)
            self._write("uncollected", id=self._relative(str(path)), failure=failure)
            self._write("finish", status=1, memory=0)

    @pytest.hookimpl(tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> None:
        overrides = dict(_WHOLE_RUN)
        if self._job["collect_only"]:
            overrides.update(collectonly=True)
        if self._job["trace"]:
            from .tracer import Tracer

            config.pluginmanager.register(Tracer(self._job, self._id, self._write))
            overrides.update(numprocesses=0)
        if self._job.get("edits"):
            from .edit_trials import EditTrials

            config.pluginmanager.register(EditTrials(self._job, self._id, self._write))
            overrides.update(numprocesses=0)
        for name, value in overrides.items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: Any) -> None:
        self._session = session
        # pytest would take square brackets in the project's path for a test's parameters.
        config = session.config
        ignored = [os.path.join(self._root, folder) for folder in self._excluded]
        config.option.ignore = [*(config.option.ignore or ()), *ignored]
        config.args = [
            os.path.relpath(a) if "[" in a and os.path.isabs(a) and os.path.exists(a) else a
            for a in config.args
        ]
        if not config.pluginmanager.has_plugin("subtests"):
            self._count_subtests(unittest.TestCase)
        if session.config.pluginmanager.has_plugin("dsession"):
            self._guard.retire()  # The workers run the tests, and guard themselves.
        # A pytest that the project's tests start must not report as this one.
        os.environ.pop("STEPSTACK_JOB", None)
        os.environ.pop("STEPSTACK_REPORTING", None)
        if _OPTION in os.environ.get("PYTEST_ADDOPTS", ""):
            os.environ["PYTEST_ADDOPTS"] = os.environ["PYTEST_ADDOPTS"].replace(_OPTION, "")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collect_file(self) -> Generator[None, Any, None]:
        outcome = yield
        if (self._files is not None or self._excluded) and not outcome.excinfo:
            outcome.force_result([node for node in outcome.get_result() if self._wanted(node)])

    def pytest_collectstart(self) -> None:
        self._guard.arm()

    def pytest_exception_interact(self, call: Any, report: Any) -> None:
        if report.when == "collect":
            report.stepstack_failure = self._describer.describe(call.excinfo.value)

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._write("uncollected", id=self._id(report.nodeid), failure=self._failure(report))
        elif report.skipped:
            self._write(
                "result", id=self._id(report.nodeid), status="skipped", reason=_reason(report)
            )

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if self._job["tests"] is not None:
            wanted = set(self._job["tests"])
            items[:] = [item for item in items if self._id(item.nodeid) in wanted]
        if unwanted := set(self._job["without"]):
            items[:] = [item for item in items if self._id(item.nodeid) not in unwanted]

    def pytest_collection_finish(self, session: Any) -> None:
        self._write("collected", ids=[self._id(item.nodeid) for item in session.items])

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_node_collection_finished(self, ids: list[str]) -> None:
        self._write("collected", ids=[self._id(nodeid) for nodeid in ids])

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        self._write("start", id=self._id(nodeid), after=self._guard.elapsed())
        self._describer.comparison = None
        self._subtests_entered = 0
        self._guard.arm()

    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> None:
        self._describer.comparison = (op, left, right)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        if call.excinfo:
            self._guard.arm()  # Describing a failure is not the test's own time.
        report = (yield).get_result()
        if call.excinfo and isinstance(call.excinfo.value, Runaway):
            report.outcome = "failed"  # Not even an xfail mark excuses it.
            self._session.shouldstop = "a test ran away"
        if report.failed and call.excinfo:
            report.stepstack_failure = self._describer.describe(call.excinfo.value)

    def pytest_runtest_logreport(self, report: Any) -> None:
        test, context = self._id(report.nodeid), getattr(report, "context", None)
        subtest = (
            f"{context.msg} {context.kwargs}" if hasattr(context, "kwargs") and context else ""
        )
        if report.failed:
            self._write(
                "result",
                id=test,
                status="failed",
                failure=self._failure(report),
                subtest=subtest,
                subtests_entered=self._subtests_entered,
            )
        elif not subtest and (report.skipped or (report.passed and report.when == "call")):
            self._write("result", id=test, status=report.outcome, reason=_reason(report))

    def pytest_internalerror(self, excinfo: Any) -> None:
        self._write("abort", failure=self._describer.describe(excinfo.value))

    def pytest_keyboard_interrupt(self, excinfo: Any) -> None:
        self._write("abort", failure=self._describer.describe(excinfo.value))

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, exitstatus: int) -> None:
        self._guard.retire()
        self._write("origins", **self._origins())
        self._write("finish", status=int(exitstatus), memory=peak_memory())

    def _origins(self) -> dict[str, list[str]]:
        """Return the modules from the user's own tree, and the packages that were installed."""
        project = os.path.join(os.path.realpath(self._job["project"]), "")
        copy = os.path.join(self._root, "")
        real, installed = [], []
        for name, module in list(sys.modules.items()):
            try:
                # Plain attribute access would wake lazy modules.
                file = object.__getattribute__(module, "__dict__").get("__file__")
            except AttributeError:
                continue
            if not isinstance(file, str):
                continue
            if "site-packages" in file or "dist-packages" in file:
                installed.append(name.partition(".")[0])
            elif project != copy:
                file = os.path.realpath(file)
                if file.startswith(project) and not file.startswith(copy):
                    real.append(file[len(project) :].replace(os.sep, "/"))
        return {"real": real, "installed": sorted(set(installed))}

    def _failure(self, report: Any) -> dict[str, Any]:
        described = getattr(report, "stepstack_failure", None)
        return described or {"type": "", "message": str(report.longrepr)[-1000:], "frames": []}

    def _wanted(self, node: Any) -> bool:
        path = self._id(node.nodeid)
        if path.startswith(self._excluded):
            return False
        return self._files is None or path.endswith("__init__.py") or path in self._files

    def _count_subtests(self, case: Any) -> None:
        """Count the subtests that begin, since a pytest before 9 stops at the first that fails."""
        usual = case.subTest

        def counted(*arguments: Any, **parameters: Any) -> Any:
            self._subtests_entered += 1
            return usual(*arguments, **parameters)

        case.subTest = counted

    def _id(self, nodeid: str) -> str:
        """Return the id counted from the project's root, which need not be pytest's rootdir."""
        path, separator, names = nodeid.partition("::")
        if path not in self._paths:
            self._paths[path] = self._relative(os.path.join(str(self._config.rootpath), path))
        return self._paths[path] + separator + names

    def _relative(self, path: str) -> str:
        folder, name = os.path.split(path)
        resolved = os.path.join(os.path.realpath(folder), name)
        return os.path.relpath(resolved, self._root).replace(os.sep, "/")

    def _write(self, event: str, **fields: object) -> None:
        if os.getpid() == self._pid and (event == "origins" or not self._is_worker):
            self._log.write(json.dumps({"event": event, **fields}) + "\n")
            self._log.flush()

    def _close(self) -> None:
        self._guard.close()
        self._log.close()


def _reason(report: Any) -> str:
    """Return why a test was skipped."""
    return str(report.longrepr[-1]) if isinstance(report.longrepr, tuple) else ""
