"""What a model's command changes, and what lasts between the commands of one run."""

import random
import subprocess
import threading
import uuid

import pytest

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import Cancelled
from stepstack.sandbox.commands import written_files
from stepstack.sandbox.sync import clean_folders
from tests.sandbox.conftest import Shell
from tests.support.projects import read_project, write_project
from tests.support.tools import require


@pytest.fixture(params=["watched", "compared"])
def either_way(request, monkeypatch):
    limit = 0 if request.param == "watched" else 10**9
    monkeypatch.setattr(clean_folders, "MIN_FILES_TO_WATCH", limit)


def commit_all(root, more=""):
    require("git")
    identity = "git config user.name Me; git config user.email me@example.invalid"
    script = f"git init -q; {identity}; git add -A; git commit -qm first; {more}"
    subprocess.run(script, shell=True, cwd=root, check=True)


def test_every_kind_of_change_is_found(bench, either_way):
    files = dict.fromkeys(["edit", "gone", "old/a", "old/deep/b", "mode", "same", "file"], b"1\n")
    bench.write(files)
    found = Shell(bench).changes(
        "sed -i s/1/2/ edit; rm gone; mv old new; chmod +x mode; touch same; "
        "printf '\\0\\377' >image.bin; rm file; mkdir file; : >file/empty"
    )
    assert found.contents == {
        **dict.fromkeys(["gone", "old/a", "old/deep/b", "file"]),
        **dict.fromkeys(["new/a", "new/deep/b", "mode"], b"1\n"),
        "edit": b"2\n",
        "image.bin": b"\0\xff",
        "file/empty": b"",
    }
    assert [path for path, bit in found.executables.items() if bit] == ["mode"]
    assert (found.dropped, read_project(bench.root)) == ({}, files)


def test_commands_and_edits_see_each_others_work(bench, either_way):
    bench.write({"a": "1"})
    shell = Shell(bench)
    shell.output("mkdir empty; printf 2 >b; chmod +x b")
    shell.edit({"a": b"3", "c/d": b"4"})
    assert shell.output("test -x b && cat a b c/d && ls -d empty") == "324empty"
    shell.tree = shell.tree.base
    assert shell.output("ls; cat a").split() == ["a", "empty", "1"]


def test_caches_and_ignored_files_last_but_are_not_work(bench, either_way):
    bench.write({"m.py": ""})
    shell = Shell(bench)
    found = shell.changes(
        "python -m compileall -q .; python -m venv --without-pip env; touch .coverage; "
        "mkdir -p node_modules/x m.egg-info dist; touch node_modules/x/i m.egg-info/a dist/a; "
        "echo dist >.gitignore"
    )
    assert (set(found.contents), found.dropped["dist/"]) == ({".gitignore"}, "ignored")
    assert shell.output("ls dist") == "a"
    assert shell.checked("ls").split() == ["m.py"]
    assert Shell(bench, run="next").output("ls -A | grep -v pycache") == "m.py"


def test_a_file_that_is_ignored_no_longer_becomes_work(plain, either_way):
    plain.write({".gitignore": "*.gen\nout/\nnotes", "notes": "the user's"})
    shell = Shell(plain)
    assert shell.changes("mkdir out; touch a.gen out/b").contents == {}
    shell.edit({".gitignore": b""})
    found = shell.changes("echo mine >notes")
    assert (set(found.contents), found.dropped) == ({"a.gen", "out/b"}, {"notes": "ignored"})


def test_secret_files_are_neither_deleted_nor_replaced(bench, either_way):
    bench.write({"key.pem": "hidden", "config/.env": "hidden", "config/a": "1", "b": "2"})
    commit_all(bench.root)
    shell = Shell(bench)
    assert shell.output("git status --short; git diff; git stash -q; git checkout -q .; ls") == (
        "b\nconfig"
    )
    found = shell.changes("rm -r config; echo x >key.pem; mv b new.key")
    assert found.contents == {"config/a": None}
    assert found.dropped == {"key.pem": "secret", "new.key": "secret"}
    assert shell.output("cat b") == "2"


def test_links_are_reported_and_never_followed(bench, either_way, tmp_path):
    outside = write_project(tmp_path / "outside", {"x": "theirs"})
    bench.write({"a": "1", "d/x": "2"})
    shell = Shell(bench)
    found = shell.changes(f"rm -r d; ln -s '{outside}' d; ln -s '{outside}/x' l; mkfifo pipe")
    assert (found.contents, set(found.dropped)) == ({"d/x": None}, {"d", "l", "pipe"})
    shell.edit({"d/x": b"3"})
    assert shell.changes("ln -sf l a").dropped == {"a": "link"}
    assert (shell.output("cat a d/x"), read_project(outside)) == ("13", {"x": b"theirs"})


@pytest.mark.parametrize(
    ("script", "where"),
    [
        ("mkdir -p src/out/x; for n in $(seq 30); do : >src/out/x/$n; done", "src/out/"),
        ("head -c 2000 /dev/zero >src/big", "src/big"),
    ],
)
def test_a_flood_is_taken_back(bench, either_way, monkeypatch, script, where):
    monkeypatch.setattr(written_files, "MOST_NEW_FILES", 20)
    monkeypatch.setattr(written_files, "MOST_BYTES", 1000)
    bench.write({"src/a": "1"})
    shell = Shell(bench)
    outcome = shell.run(f"echo 2 >src/a; {script}")
    assert (outcome.changes.contents, outcome.taken_back.endswith(where)) == ({}, True)
    assert shell.output("ls src; cat src/a") == "a\n1"


def test_git_behaves_as_in_a_real_checkout(bench, either_way, tmp_path):
    bench.write({"a": "1\n", "b": "1\n"})
    commit_all(bench.root, f"git init -q --bare {tmp_path}/remote; git remote add origin ../remote")
    subprocess.run(["git", "remote", "set-url", "origin", tmp_path / "remote"], cwd=bench.root)
    before, shell = read_project(tmp_path), Shell(bench)
    shell.edit({"a": b"2\n", "b": b"3\n"})
    assert "-1\n+2" in shell.output("git diff")
    shell.output("git stash")
    assert shell.tree.changes() == ()
    Shell(bench, run="another").output('test -z "$(git stash list)"')
    shell.output("git stash pop; git checkout b")
    assert shell.tree.overlay == {"a": b"2\n"}
    assert shell.run("git commit -qam second").committed
    assert shell.run("git push origin HEAD").result.status != 0
    assert shell.output("git log --format=%s; git status --short") == "second\nfirst"
    assert shell.tree.overlay == {"a": b"2\n"}
    assert {
        p: data for p, data in read_project(tmp_path).items() if "stepstack/" not in p
    } == before


def test_without_keep_nothing_lasts(bench, either_way):
    bench.write({"a": "1", ".gitignore": "out"})
    commit_all(bench.root)
    shell = Shell(bench)
    found = shell.changes("echo 2 >a; mkdir d out; touch d/b out/c; git commit -qam x", keep=False)
    assert set(found.contents) == {"a", "d/b"}
    assert shell.output("ls; cat a; git log --format=%s") == "a\n1first"


def test_tmp_lasts_for_one_run(confined):
    shell, name = Shell(confined), f"/tmp/{uuid.uuid4().hex}"
    shell.output(f"mkdir {name}; echo kept >{name}/a")
    assert Shell(confined, run="another").run(f"cat {name}/a").result.status == 1
    assert Shell(confined).output(f"cat {name}/a") == "kept"


def test_what_an_interrupted_command_wrote_is_undone(bench, either_way):
    bench.write({"a": "1", ".gitignore": "built"})
    shell, cancel, done = Shell(bench), CancelToken(), threading.Event()
    shell.output("touch built kept")
    cache = bench.settings.folders.cache

    def cancel_once_written():
        while not any(cache.glob("projects/*/commands/*/*/half")) and not done.wait(0.01):
            pass
        cancel.cancel()

    threading.Thread(target=cancel_once_written).start()
    try:
        with pytest.raises(Cancelled):
            shell.run("echo 2 >a; rm kept; touch half; sleep 60", cancel=cancel)
    finally:
        done.set()
    resumed = Shell(bench)
    resumed.edit(shell.tree.overlay)
    assert resumed.output("ls; cat a").split() == ["a", "built", "kept", "1"]


def test_any_history_of_edits_and_commands_keeps_tree_and_copy_alike(plain, either_way):
    names = [folder + name for folder in ("", "a/", "a/b/", "c/", "c/d/e/") for name in "xy"]
    folders = ["a", "a/b", "c", "c/d", "n", "c/n"]
    plain.write(dict.fromkeys(names, "0"))
    shell, rng = Shell(plain), random.Random(2)
    for turn in range(40):
        shell.edit({path: rng.choice([None, b"1"]) for path in rng.sample(names, rng.randrange(3))})
        steps = [
            f"echo {turn} >{rng.choice(names)}",
            f"rm -r {rng.choice(folders + names)}",
            "mv {} {}".format(*rng.sample(folders, 2)),
            "mkdir -p {0}; echo {1} >{0}/x".format(rng.choice(folders), turn),
            "mv {0} t; mv {1} {0}; mv t {1}".format(*rng.sample(["a", "c", "n"], 2)),
        ]
        script = "; ".join(rng.sample(steps, 2))
        output = shell.run(f"({script}) 2>/dev/null; grep -r '' . | sort").result.output
        expected = (f"./{p}:{shell.tree.read(p).decode().strip()}" for p in shell.tree.paths)
        assert sorted(output.split()) == sorted(expected), script
