"""What runs, and how often. Each test of the project writes its name to a log."""

import socket
import threading

import pytest

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import Cancelled
from tests.checks.bench import BROKEN, CALC, HARMLESS, PROJECT

OTHERS = [f"test_other_{number}" for number in range(20)]
FILES = {**PROJECT, "tests/test_other.py": "".join(f"def {name}(): pass\n" for name in OTHERS)}
EVERY_TEST = ["test_add", "test_double", *OTHERS]


@pytest.fixture
def logged(bench, tmp_path):
    log = tmp_path / "log"
    conftest = (
        f"def pytest_runtest_setup(item):\n    print(item.name, file=open({str(log)!r}, 'a'))\n"
    )

    def ran():
        names = log.read_text().split() if log.exists() else []
        log.unlink(missing_ok=True)
        return names

    return lambda files, **settings: (
        bench({**files, "conftest.py": conftest}, sandbox=False, **settings),
        ran,
    )


def test_one_tree_is_run_once(logged, monkeypatch):
    monkeypatch.setattr("stepstack.checks.tests.suite_check.FAST_SUITE", 999)
    project, ran = logged(FILES)
    project.checker.start_baseline(project.tree({}), project.cancel)
    project.survey()
    assert ran() == EVERY_TEST
    project.judge({"calc.py": HARMLESS}, full=False)
    project.judge({"calc.py": HARMLESS})
    assert ran() == EVERY_TEST
    (project.root / "calc.py").write_text(HARMLESS)
    project.judge({"notes.txt": "The delivered tree is the next baseline."})
    assert ran() == EVERY_TEST


def test_the_baseline_of_a_large_tree_gives_way_until_a_verdict_is_wanted(logged, monkeypatch):
    monkeypatch.setattr("stepstack.checks.checker._LARGE_TREE", 0)
    monkeypatch.setattr("stepstack.checks.checker._HEAD_START", 0.001)
    project, ran = logged(FILES)
    asked = threading.Semaphore(0)

    def busy():
        asked.release()
        return True

    project.checker.start_baseline(project.tree({}), project.cancel, busy)
    assert all(asked.acquire(timeout=30) for _ in range(3))
    assert ran() == []
    project.survey()
    assert ran() == EVERY_TEST


def test_a_new_run_does_not_trust_old_failures(bench):
    gated = (
        "import os, calc\n\n\ndef test_gated():\n"
        "    assert os.path.exists('key') and calc.add(1, 2) == 3\n"
    )
    project = bench({"calc.py": CALC, "test_gated.py": gated, ".gitignore": "key\n"})
    assert project.survey().outcome == "failed"
    (project.root / "key").touch()
    project.cancel = CancelToken()
    assert [finding.old for finding in project.judge({"calc.py": BROKEN}).errors] == [False]


def test_affected_tests_run_first_and_the_whole_suite_decides(logged, monkeypatch):
    monkeypatch.setattr("stepstack.checks.tests.suite_check.FAST_SUITE", 0)
    project, ran = logged(FILES)
    project.survey()
    ran()
    assert project.judge({"calc.py": HARMLESS}, full=False).approvals == ()
    assert ran() == ["test_add", "test_double"]
    assert project.judge({"calc.py": HARMLESS}).tests_passed == len(EVERY_TEST)
    assert ran() == EVERY_TEST
    assert project.judge({"calc.py": BROKEN}).outcome == "failed"
    assert set(ran()) == {"test_add", "test_double"}


def test_only_affected_tests_make_a_partial_verdict(logged):
    project, _ = logged(FILES, tests="affected")
    verdict = project.judge({"calc.py": HARMLESS})
    assert (verdict.outcome, verdict.tests_passed) == ("partial", 2)


@pytest.fixture
def stuck_baseline(logged):
    """A project whose first test waits on us until calc.py has `halve`, in mid-baseline."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        slow = (
            "import socket, calc\n\n\ndef test_slow():\n    if not hasattr(calc, 'halve'):\n"
            f"        socket.create_connection({server.getsockname()}).recv(1)\n"
        )
        project, ran = logged({**FILES, "calc.py": BROKEN, "tests/test_a.py": slow})
        yield project, ran, server


def test_of_a_slow_baseline_only_the_failures_are_run(stuck_baseline, monkeypatch):
    monkeypatch.setattr("stepstack.checks.result_cache.PATIENCE", 0)
    project, ran, server = stuck_baseline
    project.checker.start_baseline(project.tree({}), project.cancel)
    with server.accept()[0]:
        verdict = project.judge({"calc.py": HARMLESS.replace("a + b", "a - b")})
    assert (verdict.outcome, verdict.still_failing) == ("passed", ("tests/test_calc.py::test_add",))
    assert ran() == ["test_slow", "test_slow", *EVERY_TEST, "test_add"]


def test_a_cancel_ends_the_baseline(stuck_baseline):
    project, _, server = stuck_baseline
    cancel = CancelToken()
    project.checker.start_baseline(project.tree({}), cancel)
    with server.accept()[0] as connection:
        cancel.cancel()
        assert connection.recv(1) == b""
    with pytest.raises(Cancelled):
        project.checker.check_change(project.tree({"calc.py": HARMLESS}), cancel, full=True)
