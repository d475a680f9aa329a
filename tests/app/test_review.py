import os

import pytest

from stepstack import CancelToken, Checked, StepstackError, hunks_of
from stepstack.core.changes import FileChange
from tests.support.projects import read_project
from tests.support.scenario import CALC, FIX, PROJECT, edit, plan

FIXED = CALC.replace("a - b", "a + b")
TEXTS = {"a.txt": "one\ntwo\nthree\n", "b.txt": "b\n"}
REWRITE = edit("a.txt", "ONE\ntwo\nTHREE") + edit("b.txt", "B")
NOTE = edit("notes.md", "A note")
USE = edit("use.py", "from lib import one\n\nprint(one)") + edit("lib.py", "one = 1")
NEEDS_LIB = {"stepstack.toml": 'check_commands = ["python use.py"]\n', "use.py": "print(0)\n"}


@pytest.fixture
def waiting(scenario):
    def waiting(reply, files=None, *later, request="Do it", **options):
        case = scenario([reply, *later], PROJECT if files is None else files)
        case.report = case.run(request, dry_run=True, **options)
        return case

    return waiting


def waits(report):
    assert (report.status, report.waiting_for) == ("waiting", "review"), report.reason
    return [change.path for change in report.proposed]


def hunk(report, number):
    return hunks_of(report.proposed[0])[number].id


def test_each_part_has_its_own_evidence_and_all_of_them_have_the_wholes(waiting):
    case = waiting(FIX + NOTE + edit("extra.py", "x = 1"), require="proved", goals=["all"])
    report = case.call("accept", only="notes.md")
    assert waits(report) == ["calc.py", "extra.py"] and report.changed == ("notes.md",)
    assert (report.verdict, report.evidence.level) == ("partial", "no-code")
    assert "does not meet the request's goals" in report.reason

    report = case.call("accept", only="extra.py")
    assert (report.stop_code, report.findings[0].code) == ("checks", "evidence")

    report = case.call("accept", only="calc.py")
    assert (report.verdict, report.evidence.level) == ("passed", "proved")
    assert case.report.evidence.not_run and not report.evidence.not_run

    report = case.call("accept", only="extra.py")
    assert (report.status, report.verdict) == ("done", "passed")
    assert report.evidence == case.report.evidence and len(case.prompts) == 1
    case.call("undo")
    assert case.untouched


def test_a_red_part_is_not_delivered_and_the_whole_still_can_be(waiting):
    case = waiting(USE, NEEDS_LIB)
    report = case.call("accept", only="use.py")
    assert waits(report) == ["lib.py", "use.py"] and case.untouched
    assert (report.verdict, report.stop_code) == ("failed", "checks") and report.findings
    assert "with only use.py" in report.reason
    assert case.call("accept").changed == ("lib.py", "use.py")


def test_what_is_left_after_a_rejection_is_checked_again(waiting):
    case = waiting(USE, NEEDS_LIB, edit("use.py", "print(1)"))
    report = case.call("reject", only="lib.py")
    assert waits(report) == ["use.py"] and report.verdict is None
    report = case.call("accept")
    assert waits(report) == ["use.py"] and report.verdict == "failed" and case.untouched
    assert case.call("revise", "Do without it").changed == ("use.py",)
    assert "The user rejected" in case.prompts[1] and "+one = 1" in case.prompts[1]


def test_a_part_taken_without_checks_never_ends_as_passed(waiting):
    case = waiting(REWRITE + NOTE, TEXTS)
    assert case.call("accept", only="a.txt", unverified=True).verdict == "inconclusive"
    case.call("reject", only="b.txt")
    report = case.call("accept")
    assert (report.status, report.verdict) == ("done", "inconclusive")


def test_hunks_are_taken_around_the_users_edits(waiting):
    case = waiting(REWRITE, TEXTS, "Nothing to do.")
    first, second = hunk(case.report, 0), hunk(case.report, 1)
    case.write("b.txt", "mine\n")
    assert waits(case.call("accept", hunks=second)) == ["a.txt", "b.txt"]
    assert case.text("a.txt") == "one\ntwo\nTHREE\n"
    with pytest.raises(StepstackError, match="has no hunk"):
        case.call("accept", hunks=second)
    report = case.call("accept", only="b.txt")
    assert waits(report) == ["a.txt", "b.txt"] and report.stop_code == "conflict"
    report = case.call("reject", hunks=first, only="b.txt")
    assert (report.status, report.verdict, report.changed) == ("done", "untested", ("a.txt",))
    case.call("revise", "Go on")
    assert "The user rejected" in case.prompts[1] and "+ONE" in case.prompts[1]


def test_a_part_that_weakens_the_tests_when_the_whole_did_not_needs_approval(waiting):
    tests = [f"def test_{name}():\n    assert {name!r}\n" for name in ("one", "two", "three")]
    old, new = "\n\n".join(tests), "\n\n".join([*tests[1:], tests[0]])
    reply = f"test_it.py\n<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n"
    case = waiting(reply, {"test_it.py": old})
    assert case.report.approvals == ()
    removal = hunk(case.report, 0)
    report = case.call("accept", hunks=removal)
    assert report.stop_code == "approval" and "test_one" in report.reason and case.untouched
    assert case.call("accept", hunks=removal).changed == ("test_it.py",)


def test_a_move_is_one_part_and_does_not_count_against_another(waiting):
    files = {**PROJECT, "calc.py": FIXED}
    case = waiting(plan('move("test_calc.py", "test_sums.py")\ndo("Note")'), files, NOTE)
    report = case.call("accept", only="notes.md")
    assert (report.verdict, report.approvals, report.changed) == ("passed", (), ("notes.md",))
    assert case.call("accept", only="test_sums.py").status == "done"
    assert sorted(read_project(case.root)) == ["calc.py", "notes.md", "test_sums.py"]


def test_the_good_part_of_a_failed_run_can_be_taken(waiting):
    case = waiting(edit("use.py", "raise SystemExit(1)") + NOTE, NEEDS_LIB, max_calls=1)
    report = case.call("accept", only="notes.md")
    assert (report.changed, report.status, report.resumable) == (("notes.md",), "failed", True)
    with pytest.raises(StepstackError, match="--unverified"):
        case.call("accept", only="use.py")


def test_a_hunk_is_parsed_even_when_the_checks_are_off(scenario):
    case = scenario([], {"a.py": "x = (\n    1\n)\n"})
    reply = "a.py\n<<<<<<< SEARCH\nx = (\n    1\n)\n=======\nx = [\n    1\n]\n>>>>>>> REPLACE\n"
    assert case.cli("apply", "-", "--no-checks", "--dry-run", stdin=reply).returncode == 0
    first = hunks_of(FileChange("a.py", b"x = (\n    1\n)\n", b"x = [\n    1\n]\n"))[0]
    assert case.call("accept", hunks=first.id).verdict == "failed" and case.untouched


def test_an_accept_that_is_stopped_can_be_made_again(waiting):
    case, cancel = (
        waiting(edit("use.py", "import mine"), {**NEEDS_LIB, "mine.py": ""}),
        CancelToken(),
    )
    case.write("mine.py", "half = (\n")
    assert case.call("accept").stop_code == "checks"
    case.write("mine.py", "half = ()\n")
    report = case.call("accept", cancel=cancel, on_event=lambda _: cancel.cancel())
    assert report.status == "cancelled"
    report = case.call("accept")
    assert (report.status, report.changed) == ("done", ("use.py",))


def test_a_red_check_is_repeated_if_the_user_was_still_typing(waiting):
    def finish_the_line(event):
        if isinstance(event, Checked):
            case.write("mine.py", "half = ()\n")

    case = waiting(edit("use.py", "import mine"), {**NEEDS_LIB, "mine.py": ""})
    case.write("mine.py", "half = (\n")
    assert case.call("accept", on_event=finish_the_line).changed == ("use.py",)


def test_the_command_line_reads_paths_from_the_current_folder(waiting):
    case = waiting(edit("d/a.txt", "A") + edit("d/e/b.txt", "B") + edit("a.txt", "C"), {"d/x": ""})
    root, case.root = case.root, case.root / "d"
    result = case.cli("accept", "-C", "..", "--only", "a.txt", "--only", f"e{os.sep}")
    assert result.returncode == 0 and "Accepted d/a.txt, d/e/b.txt." in result.stderr
    assert "+A" in result.stdout and "+C" not in result.stdout
    case.root = root
    result = case.cli("reject", "--only", "d")
    assert result.returncode == 2 and "d is not part of the waiting change" in result.stderr
    status, report = case.json("reject", "--only", root / "a.txt")
    assert (status, report["status"], report["proposed"]) == (0, "done", [])
