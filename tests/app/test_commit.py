"""`commit` and `reject`, against real git repositories."""

import os
import subprocess
import sys
import threading

import pytest

import stepstack
from stepstack.app.commit.apply_change import apply_change
from stepstack.app.commit.index_entries import select
from stepstack.app.commit.log_style import History, styled
from stepstack.app.commit.repository import Entry, Repository
from stepstack.core.changes import FileChange
from tests.support.git import git, repository
from tests.support.projects import read_project, write_project
from tests.support.scenario import FIX, PROJECT, edit
from tests.support.tools import require

LINES = "".join(f"line {number}\n" for number in range(1, 10))
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs sh and file modes")


@pytest.fixture(autouse=True)
def own_git_settings(tmp_path, monkeypatch):
    settings = tmp_path / "gitconfig"
    settings.write_text("[user]\nname = Ada\nemail = ada@example.com\n")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(settings))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")


@pytest.fixture
def root(tmp_path):
    return repository(tmp_path / "my café", {"a.txt": LINES, "b.txt": "b\n"})


def replace(root, old, new, path="a.txt"):
    return deliver(root, f"{path}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n")


def deliver(root, reply):
    report = stepstack.apply(reply, root=root, checks=False)
    assert report.status == "done", report.reason
    return report


def commit(root, *arguments, **options):
    files = {path: data for path, data in read_project(root).items() if ".git/" not in path}
    report = stepstack.commit(*arguments, root=root, **options)
    assert files.items() <= read_project(root).items()
    return report


def user_edits(root, old, new, path="a.txt"):
    (root / path).write_bytes((root / path).read_bytes().replace(old.encode(), new.encode()))


def hook(root, name, script):
    write_project(root, {f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (root / ".git/hooks" / name).chmod(0o755)


def test_only_the_delivery_is_committed(root):
    user_edits(root, "line 4", "staged before")
    git(root, "add", "a.txt")
    replace(root, "line 5", "delivered")
    user_edits(root, "line 6", "typed since")
    write_project(root, {"b.txt": "staged\n", "new.txt": "staged\n", "loose.txt": "x\n"})
    git(root, "add", "b.txt", "new.txt")
    report = commit(root)
    assert (report.status, report.commit) == ("done", git(root, "rev-parse", "HEAD").strip())
    committed = LINES.replace("line 5", "delivered")
    assert git(root, "show", "HEAD:a.txt") == committed
    assert git(root, "show", ":a.txt") == committed.replace("line 4", "staged before")
    assert git(root, "show", "--format=%an: %s", "--name-only") == "Ada: Update a.txt\n\na.txt\n"
    assert git(root, "status", "-s") == "MM a.txt\nM  b.txt\nA  new.txt\n?? loose.txt\n"
    again = commit(root)
    assert (again.status, again.commit) == ("failed", report.commit)
    assert "in git already" in again.reason
    git(root, "reset", "-q", "HEAD~")
    assert commit(root, message="# Again").status == "done"
    assert git(root, "log", "--format=%s") == "# Again\nStart\n"


def test_a_delivery_that_the_user_has_staged_is_not_staged_twice(root):
    replace(root, "line 5", "line 5\nadded")
    user_edits(root, "line 6", "mine")
    git(root, "add", "a.txt")
    assert commit(root).status == "done"
    assert git(root, "show", "HEAD:a.txt") == LINES.replace("line 5", "line 5\nadded")
    assert git(root, "status", "-s") == "M  a.txt\n"


def test_work_on_uncommitted_lines_names_what_to_commit_first(root):
    first = replace(root, "line 5", "first")
    second = replace(root, "first", "second")
    refused = commit(root)
    assert (refused.status, refused.stop_code, refused.commit) == ("failed", "conflict", None)
    assert f"`stepstack commit {first.run}`" in refused.reason
    assert [commit(root, each.run).status for each in (first, second)] == ["done", "done"]
    assert git(root, "status", "-s") == ""
    user_edits(root, "line 1", "mine")
    replace(root, "mine", "changed")
    assert "Commit your own changes there first" in commit(root).reason


@posix_only
def test_moves_deletions_and_modes_in_a_subfolder_of_a_linked_worktree(tmp_path):
    files = {"app/tool.sh": "echo 1\n", "app/old.txt": "old\n", "top.txt": "top\n"}
    (write_project(tmp_path / "main", files) / "app/tool.sh").chmod(0o755)
    git(repository(tmp_path / "main", {}), "worktree", "add", "-q", "../linked")
    app = tmp_path / "linked/app"
    user_edits(app, "echo 1", "echo mine", "tool.sh")
    steps = '```plan\nmove("tool.sh", "bin/tool.sh")\ndelete("old.txt")\n```\n'
    deliver(app, steps)
    assert commit(app).status == "done"
    assert git(app, "show", "--format=", "--summary") == (
        " rename app/{ => bin}/tool.sh (100%)\n delete mode 100644 app/old.txt\n"
    )
    assert git(app, "status", "-s") == " M bin/tool.sh\n"
    deliver(app, edit("é.sh", "#!/bin/sh\necho 2"))
    assert commit(app).status == "done"
    assert git(app, "ls-tree", "HEAD", "é.sh").startswith("100755")
    assert git(tmp_path / "main", "log", "--format=%s") == "Start\n"


def test_a_change_of_mode_alone_takes_none_of_the_users_lines(root):
    mine = (LINES + "mine\n").encode()
    own = Repository(root, stepstack.CancelToken())
    head = own.committed("HEAD")
    selection = select(own, head, [FileChange("a.txt", mine, mine, False, True)])
    assert selection.entries == {"a.txt": Entry("100755", head["a.txt"].blob)}


def test_a_first_commit(tmp_path):
    root = write_project(tmp_path / "new", {"a.txt": LINES, "b.txt": "b\n", ".gitignore": "*.log"})
    git(root, "init", "-q")
    git(root, "add", "b.txt")
    block = "a.txt\n<<<<<<< SEARCH\nline 5\n=======\nfive\n>>>>>>> REPLACE\n"
    deliver(root, block + edit("c.txt", "c") + edit("out.log", "x"))
    report = commit(root)
    assert "committed whole: a.txt." in report.reason
    assert "Left out (git ignores them): out.log." in report.reason
    assert git(root, "ls-tree", "--name-only", "HEAD") == "a.txt\nc.txt\n"
    assert git(root, "status", "-s") == "A  b.txt\n?? .gitignore\n"


@pytest.mark.parametrize("committed_with", ["\n", "\r\n"])
def test_autocrlf_is_applied_as_git_add_would(tmp_path, committed_with):
    converts = "true" if committed_with == "\n" else "false"
    root = repository(
        tmp_path / "p", {"a.txt": LINES.replace("\n", "\r\n")}, core_autocrlf=converts
    )
    git(root, "config", "core.autocrlf", "true")
    replace(root, "line 5", "five")
    assert commit(root).status == "done"
    expected = LINES.replace("line 5", "five").replace("\n", committed_with)
    assert git(root, "show", "HEAD:a.txt") == expected
    assert git(root, "status", "-s") == ""


@posix_only
def test_filters_hooks_and_signing_are_the_users(tmp_path):
    key = tmp_path / "key"
    subprocess.run([require("ssh-keygen"), "-qt", "ed25519", "-N", "", "-f", key], check=True)
    files = {"a.txt": LINES, ".gitattributes": "*.txt filter=upper\n"}
    root = repository(tmp_path / "p", files, filter_upper_clean="tr a-z A-Z")
    for name, value in {"gpg.format": "ssh", "user.signingKey": key, "commit.gpgSign": "1"}.items():
        git(root, "config", name, value)
    hook(root, "commit-msg", 'printf "\\nReviewed-by: hook\\n" >> "$1"')
    hook(root, "pre-commit", "git diff --cached --name-only > seen; git add seen")
    replace(root, "line 5", "five")
    user_edits(root, "line 9", "mine")
    assert "Your hooks changed seen in the commit." in commit(root).reason
    assert git(root, "show", "HEAD:a.txt") == LINES.replace("line 5", "five").upper()
    assert git(root, "show", "HEAD:seen") == "a.txt\n"
    assert "SSH SIGNATURE" in git(root, "cat-file", "commit", "HEAD")
    assert "Reviewed-by: hook" in git(root, "log", "-1")
    assert git(root, "status", "-s") == " M a.txt\n"


@posix_only
def test_run_commit_with_a_failing_hook_loses_nothing(scenario):
    s = scenario([FIX], {**PROJECT, "b.txt": "b\n"})
    repository(s.root, {}, "feat: add a calculator")
    hook(s.root, "pre-commit", "echo '[red]no commits on Sundays' >&2; exit 1")
    s.write("b.txt", "staged\n")
    git(s.root, "add", "b.txt")
    request = "Please fix add, and commit it. It subtracts."
    status, report = s.json("run", request, "--commit")
    assert (status, report["changed"], report["commit"]) == (1, ["calc.py"], None)
    assert report["reason"].endswith("[red]no commits on Sundays")
    assert git(s.root, "status", "-s") == "M  b.txt\n M calc.py\n"
    (s.root / ".git/hooks/pre-commit").unlink()
    done = s.cli("commit", env={"STEPSTACK_BASE_URL": "", "STEPSTACK_MODEL": ""})
    assert (done.returncode, done.stdout) == (0, "")
    assert "Committed 1 file as " in done.stderr
    assert git(s.root, "log", "-1", "--format=%B") == f"fix: fix add\n\n{request}\n\n"
    assert len(s.prompts) == 1


@posix_only
def test_the_second_try_includes_what_a_failing_hook_fixed(root):
    fix = "sed s/fvie/five/ a.txt > fixed; mv fixed a.txt; exit 1"
    hook(root, "pre-commit", f"if git show :a.txt | grep -q fvie; then {fix}; fi")
    replace(root, "line 5", "fvie")
    user_edits(root, "line 9", "mine")
    assert "The hook changed a.txt." in stepstack.commit(root=root).reason
    assert commit(root).status == "done"
    assert git(root, "show", "HEAD:a.txt") == LINES.replace("line 5", "five")
    assert git(root, "status", "-s") == " M a.txt\n"


def test_a_commit_that_was_asked_for_follows_a_resume(scenario):
    s = scenario(["I see.", FIX])
    repository(s.root, {})
    assert s.run("Make add add", commit=True, max_calls=1).stop_code == "budget"
    assert s.call("resume").commit == git(s.root, "rev-parse", "HEAD").strip()
    assert git(s.root, "log", "-1", "--format=%B") == "Make add add\n\n"


@pytest.mark.skipif(sys.platform != "linux", reason="needs sh and a named pipe")
def test_a_cancel_stops_a_hook_that_hangs(root, tmp_path):
    os.mkfifo(started := tmp_path / "started")
    hook(root, "pre-commit", f"echo > '{started}'; exec sleep 200")
    replace(root, "line 5", "five")
    cancel = stepstack.CancelToken()
    threading.Thread(target=lambda: (started.read_text(), cancel.cancel()), daemon=True).start()
    assert commit(root, cancel=cancel).status == "cancelled"
    assert git(root, "status", "-s") == " M a.txt\n"


def test_a_file_of_a_nested_repository_is_left_out(root):
    repository(root / "library", {"a.txt": LINES})
    replace(root, "line 5", "five", "library/a.txt")
    assert "Left out (in another repository): library/a.txt." in commit(root).reason
    assert git(root, "log", "--format=%s") == "Start\n"


def test_what_cannot_be_committed_says_why(root, tmp_path):
    with pytest.raises(stepstack.StepstackError, match="nothing to commit"):
        commit(root)
    replace(root, "line 5", "five")
    with pytest.raises(stepstack.StepstackError, match="message is empty"):
        commit(root, message=" ")
    (root / ".git/MERGE_HEAD").write_text(git(root, "rev-parse", "HEAD"))
    assert "a merge is under way" in commit(root).reason
    with pytest.raises(stepstack.StepstackError, match="dry run"):
        stepstack.run("Do it", root=root, commit=True, dry_run=True)
    with pytest.raises(stepstack.StepstackError, match="git init"):
        stepstack.run("Do it", root=write_project(tmp_path / "plain", {}), commit=True)


def test_reject_drops_waiting_work(scenario):
    s = scenario([FIX, FIX])
    assert s.run(dry_run=True).proposed
    assert s.call("reject").proposed == ()
    s.run(dry_run=True)
    status, report = s.json("reject")
    assert (status, report["status"], report["proposed"]) == (0, "cancelled", [])
    with pytest.raises(stepstack.StepstackError, match="no work that waits"):
        s.call("accept")
    assert s.untouched


@pytest.mark.parametrize(
    ("before", "after", "onto", "expected"),
    [
        ("a U c", "a U C", "a b c", "a b C"),
        ("a U", "a U D", "a", "a D"),
        ("a U b", "a b", "a b", "a b"),
        ("a b c d", "A b c D", "A b c d", "A b c D"),
        ("a U c", "a D c", "a b c", None),
        ("a U c d", "a c D", "a b c d", None),
        ("a c", "a D c", "a U c", None),
    ],
)
def test_a_change_is_taken_apart_from_its_neighbours(before, after, onto, expected):
    def file(words):
        return words and "".join(f"{word}\n" for word in words.split()).encode()

    assert apply_change(file(before), file(after), file(onto)) == file(expected)


@pytest.mark.parametrize(
    ("subject", "summary", "expected"),
    [
        (None, "fix the total", "Fix the total"),
        ("add a cart", "Fix the total", "fix the total"),
        ("Add a cart", "total() rounds", "total() rounds"),
        ("Added a cart.", "Make it round", "Made it round."),
        ("Fixed #12 -- Added a cart.", "Fix the total", "Fixed the total."),
        ("Adds a cart", "Fix the total", "Fixes the total"),
        ("feat: add a cart", "Add tax", "feat: add tax"),
        ("feat(basket): add a cart", "The total is wrong", "fix(basket): the total is wrong"),
        ("feat: add a cart", "perf: cache totals", "perf: cache totals"),
        ("basket: add a cart", "Fix the total", "basket: fix the total"),
        ("[basket] Add a cart", "Fix the total", "[basket] Fix the total"),
        ("[SHOP-12] Add a cart", "Fix the total", "[SHOP-31] Fix the total"),
    ],
)
def test_the_subject_follows_the_log(subject, summary, expected):
    log = [subject] if subject else []
    assert styled(summary, ["shop/cart.py"], History(log, log, "fix/shop-31-total")) == expected
