import pytest

from stepstack import CancelToken, StepstackError
from tests.support.endpoint import error
from tests.support.scenario import BREAK, CALC, FIX, TESTS, edit, instruction, plan

FIXED = CALC.replace("a - b", "a + b")
NOTES = {"notes.txt": "one\n"}
SKIP = edit(
    "test_calc.py",
    "import pytest\n\n\n@pytest.mark.skip\ndef test_double():\n    assert double(4) == 8",
)


def typing(case, path, text, reply):
    def meanwhile(_):
        case().write(path, text)
        return reply

    return meanwhile


def test_what_the_user_typed_meanwhile_is_merged(scenario):
    case = scenario([typing(lambda: case, "calc.py", CALC + "# mine\n", FIX)])
    assert case.run("Fix add").verdict == "passed"
    assert case.text("calc.py") == FIXED + "# mine\n"


def test_the_merged_tree_is_checked_again(scenario):
    stricter = TESTS + "\n\ndef test_mine():\n    assert add(2, 0) == 2\n"
    wrong = edit("calc.py", "def add(a, b):\n    return 5")
    case = scenario([typing(lambda: case, "test_calc.py", stricter, wrong), FIX])
    report = case.run("Fix add")
    assert (report.verdict, report.calls) == ("passed", 2)
    assert (case.text("calc.py"), case.text("test_calc.py")) == (FIXED, stricter)


def test_a_user_who_keeps_typing_is_offered_the_change(scenario):
    def type_on(event):
        if type(event).__name__ == "Checked":
            case.write("mine.txt", case.text("mine.txt") + "x")

    case = scenario([edit("notes.txt", "two")], {**NOTES, "mine.txt": ""})
    report = case.run("Change notes.txt", on_event=type_on)
    assert (report.status, report.waiting_for, case.text("notes.txt")) == (
        "waiting",
        "review",
        "one\n",
    )
    report = case.call("accept", on_event=type_on)
    assert report.changed == ("notes.txt",)
    assert report.verdict == "partial" and "mine.txt came after the checks" in report.reason


def test_a_conflict_keeps_both_versions_and_resume_redoes_the_change(scenario):
    mine = CALC.replace("a - b", "a - b  # mine")
    redo = edit("calc.py", "def add(a, b):\n    return a + b  # mine")
    case = scenario([typing(lambda: case, "calc.py", mine, FIX), redo])
    report = case.run("Fix add")
    assert (report.stop_code, case.text("calc.py")) == ("conflict", mine)
    assert report.proposed[0].after.decode() == FIXED
    assert case.call("resume").verdict == "passed"
    assert "# mine" in case.prompts[1] and "+    return a + b" in case.prompts[1]
    assert "a + b  # mine" in case.text("calc.py")


def test_a_dry_run_delivers_nothing_until_accepted(scenario):
    case = scenario([FIX])
    report = case.run("Fix add", dry_run=True)
    assert (report.status, report.changed, case.untouched) == ("done", (), True)
    assert case.call("accept").verdict == "passed"
    assert case.text("calc.py") == FIXED


def test_red_work_is_delivered_only_knowingly(scenario):
    case = scenario([BREAK])
    case.run("Rewrite double", max_calls=1)
    with pytest.raises(StepstackError, match="--unverified"):
        case.call("accept")
    assert case.untouched
    report = case.call("accept", unverified=True)
    assert (report.status, report.verdict, report.changed) == ("done", "failed", ("calc.py",))


def test_half_of_a_plan_is_not_verified_work(scenario):
    case = scenario([FIX])
    report = case.run(plan="1. a\n2. b", max_calls=1)
    assert (report.stop_code, report.verdict) == ("budget", "inconclusive")
    with pytest.raises(StepstackError, match="--unverified"):
        case.call("accept")
    assert case.call("accept", unverified=True).verdict == "inconclusive"


def test_weakening_the_tests_needs_approval(scenario):
    case = scenario([FIX + SKIP])
    report = case.run("Fix add")
    assert (report.status, report.stop_code, report.verdict) == (
        "failed",
        "approval",
        "inconclusive",
    )
    assert case.untouched
    assert case.call("accept").changed == ("calc.py", "test_calc.py")
    assert scenario([FIX + SKIP]).run("Fix add", allow_test_changes=True).status == "done"
    assert scenario([FIX + SKIP]).run("Fix add", on_question=lambda _: "Apply").status == "done"


def test_each_top_level_step_can_be_delivered_on_its_own(scenario):
    def model(prompt):
        on_disk.append(sorted(path.name for path in case.root.iterdir()))
        return edit(f"{instruction(prompt)}.txt", "text")

    on_disk = []
    case = scenario(model, NOTES)
    report = case.run(plan="1. a\n2. b", settings={"deliver": "step"})
    assert on_disk == [["notes.txt"], ["a.txt", "notes.txt"]]
    assert (report.verdict, report.changed) == ("untested", ("a.txt", "b.txt"))
    case.call("undo")
    assert case.untouched


def test_undo_keeps_the_users_later_changes(scenario):
    case = scenario([FIX + edit("new/file.txt", "new")])
    case.run("Fix add")
    case.write("calc.py", FIXED + "# mine\n")
    assert case.call("undo").undone
    assert case.text("calc.py") == CALC + "# mine\n"
    assert not (case.root / "new").exists()
    with pytest.raises(StepstackError, match="nothing to undo"):
        case.call("undo")


def test_undo_names_the_file_that_conflicts(scenario):
    case = scenario([FIX + edit("new.txt", "new")])
    case.run("Fix add")
    case.write("calc.py", FIXED.replace("a + b", "b + a"))
    report = case.call("undo")
    assert (report.status, report.undone) == ("failed", False)
    assert "calc.py" in report.reason and case.text("new.txt") == "new\n"


def test_revising_waiting_work_builds_on_it(scenario):
    case = scenario([edit("a.txt", "A"), edit("b.txt", "B")], NOTES)
    first = case.run("Write a", dry_run=True)
    report = case.call("revise", "And b")
    assert (report.run, report.changed) == (first.run, ("a.txt", "b.txt"))
    assert "Write a" in case.prompts[1] and instruction(case.prompts[1]) == "And b"


def test_revising_delivered_work_has_its_own_undo(scenario):
    case = scenario([edit("a.txt", "A"), edit("a.txt", "B")], NOTES)
    case.run("Write a")
    case.call("revise", "Make it B")
    assert "Write a" in case.prompts[1]
    case.call("undo")
    assert case.text("a.txt") == "A\n"
    case.call("undo")
    assert case.untouched


def test_a_pasted_reply_never_calls_the_model(scenario):
    case = scenario([])
    assert case.call("apply", BREAK).stop_code == "checks"
    assert case.call("apply", "Just prose.").status == "failed"
    assert case.call("apply", plan('delete("../outside")')).status == "failed"
    assert case.untouched
    assert case.call("apply", BREAK, checks=False).verdict == "partial"
    assert case.prompts == []


def test_delivering_by_step_does_not_excuse_a_goal(scenario):
    case = scenario([edit("a.txt", "A"), FIX])
    report = case.run(plan="1. a", goals=["all"], settings={"deliver": "step"})
    assert (report.verdict, report.calls, case.text("calc.py")) == ("passed", 2, FIXED)


def test_a_dry_run_that_weakens_the_tests_is_not_green(scenario):
    report = scenario([FIX + SKIP]).run("Fix add", dry_run=True)
    assert (report.status, report.stop_code) == ("failed", "approval")


def test_an_interrupted_follow_up_is_not_lost(scenario):
    cancel = CancelToken()
    case = scenario([edit("a.txt", "A"), FIX])
    case.run("Write a", dry_run=True)
    stopped = case.call(
        "revise", "make the tests pass", cancel=cancel, on_event=lambda _: cancel.cancel()
    )
    assert (stopped.status, stopped.calls) == ("cancelled", 1)
    assert case.call("resume").changed == ("a.txt", "calc.py")


def test_a_follow_up_to_a_run_that_never_began(scenario):
    case = scenario([edit("zebra.txt", "Z")], NOTES)
    assert case.run("Add aa", settings={"python": "absent"}).stop_code == "setup"
    case.call("revise", "No, add zebra")
    assert instruction(case.prompts[0]) == "No, add zebra"


def test_conflicting_work_is_kept_until_it_has_been_made_again(scenario):
    mine = CALC.replace("a - b", "a - b  # mine")
    case = scenario([typing(lambda: case, "calc.py", mine, FIX), "Hmm.", error(401, "Bad key")])
    case.run("Fix add")
    assert "+    return a + b" in case.call("resume").set_aside
    assert "+    return a + b" in case.prompts[2]


def test_an_approval_does_not_hold_up_the_other_steps(scenario):
    case = scenario([FIX + SKIP, edit("b.txt", "B")])
    assert case.run(plan="1. a\n2. b", settings={"deliver": "step"}).stop_code == "approval"
    assert case.call("accept").changed == ("b.txt", "calc.py", "test_calc.py")
