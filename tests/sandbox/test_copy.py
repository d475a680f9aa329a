import os
import random
import shutil
import subprocess
import threading
import venv

import pytest

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import Cancelled, SetupError
from stepstack.sandbox.sandbox import Sandbox
from stepstack.sandbox.sync import clean_folders, layout
from stepstack.workspace.workspace import Workspace
from tests.sandbox.conftest import Bench
from tests.support.projects import read_project, write_project
from tests.support.tools import require

NO_PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def test_it_holds_the_disk_the_buffers_and_our_edits(bench):
    bench.write({"disk": "d", "buffer": "old", "gone/x": "", "run": "#!/bin/sh\necho ran"})
    (bench.root / "run").chmod(0o755)
    (bench.root / "empty").mkdir()
    workspace = Workspace(bench.root)
    workspace.set_buffer("buffer", "typed")
    moved = {"run": None, "bin/go": b"#!/bin/sh\necho ran", "gone/x": None}
    tree = workspace.snapshot().with_changes(moved)
    with Sandbox(bench.root, bench.settings).checkout(tree, CancelToken()) as copy:
        result = copy.run("ls; cat disk buffer; bin/go; pwd", timeout=60, cancel=CancelToken())
    assert result.output == f"bin\nbuffer\ndisk\nempty\ndtypedran\n{copy.inside}\n"


def test_only_what_differs_is_written(plain):
    plain.write({"same": "1", "touched": "2", "edited": "3"})
    with plain.checkout() as copy:
        times = {path.name: path.stat().st_ctime_ns for path in copy.path.iterdir()}
    plain.write({"touched": "2"})
    with plain.checkout({"edited": b"4"}) as copy:
        changed = [p.name for p in copy.path.iterdir() if p.stat().st_ctime_ns != times[p.name]]
    assert changed == ["edited"]


def test_what_commands_wrote_is_undone(bench, tmp_path):
    files = {"a": b"1", "b": b"2", "c/d": b"3", "e/f": b"4", "g": b"5", "h": b"6"}
    bench.write(files)
    outside = write_project(tmp_path / "outside", {"d": "mine"})
    bench.output(
        f"printf 9 >a; rm -r b c g; ln -s '{outside}' c; mkdir -p g/x new; touch new/x e/extra; "
        "chmod 0 new e h"
    )
    with bench.checkout() as copy:
        assert read_project(copy.path) == files == read_project(bench.root)
        assert (copy.path / "h").stat().st_mode == (bench.root / "h").stat().st_mode
    assert read_project(outside) == {"d": b"mine"}


def test_quick_edits_of_one_size_never_run_stale_bytecode(bench, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    bench.write({"m.py": "v = 0"})
    seconds = set()
    for value in range(1, 5):
        code = "import m, os; print(m.v, int(os.stat('m.py').st_mtime))"
        seen, second = bench.output(["python", "-c", code], {"m.py": b"v = %d" % value}).split()
        assert int(seen) == value
        seconds.add(second)
    assert len(seconds) == 4


def test_a_deleted_package_does_not_linger_as_bytecode(plain):
    plain.write({"pkg/__init__.py": ""})
    plain.output(["python", "-m", "compileall", "pkg"])
    assert plain.run(["python", "-c", "import pkg"], {"pkg/__init__.py": None}).status == 1


@pytest.mark.parametrize("large", [False, True])
def test_ignored_things_are_there_and_writes_to_them_stay_in_the_copy(bench, monkeypatch, large):
    if large:
        monkeypatch.setattr(layout, "MOUNT_ABOVE", layout.SizeLimit(0, 0))
    needed = {"pkg/_version.py": "1", "pkg/fast.so": "2", "build/a/b": "3", "node_modules/m/i": "4"}
    bench.write(needed | {".gitignore": "_version.py\n*.so\nbuild/"})
    before, names = read_project(bench.root), " ".join(needed)
    for _ in range(2):
        script = f"cat {names}; for f in {names} build/new; do echo x >$f; done 2>/dev/null; true"
        assert bench.output(script) == "1234"
    assert read_project(bench.root) == before
    bench.write({"pkg/fast.so": "rebuilt"})
    assert bench.output("cat pkg/fast.so") == "rebuilt"


def test_an_ignored_folder_too_large_to_copy_is_named(plain, monkeypatch):
    monkeypatch.setattr(layout, "LEAVE_OUT_ABOVE", layout.SizeLimit(2, 100))
    plain.write({".gitignore": "data", **{f"data/{n}": "" for n in range(3)}})
    with plain.checkout() as copy:
        assert copy.left_out == ["data"]


def test_the_copy_keeps_its_own_build_cache(plain):
    plain.write({"target/CACHEDIR.TAG": "", "target/users": "", "Cargo.toml": ""})
    plain.output("mkdir target; touch target/CACHEDIR.TAG target/ours")
    assert plain.output("ls target").split() == ["CACHEDIR.TAG", "ours"]


def test_no_write_goes_through_a_link(bench, tmp_path):
    bench.write({"a": "1"})
    outside = write_project(tmp_path / "outside", {"x": "2"})
    (outside / "again").symlink_to(outside)
    links = {"near": "a", "far": bench.root / "a", "round": "../my project/a", "out": "../outside"}
    for name, target in links.items():
        (bench.root / name).symlink_to(target)
    script = "cat near far round out/x; for f in far round out/x; do echo >$f; done 2>/dev/null; :"
    assert bench.output(script, {"a": b"3"}) == "3332"
    assert ((bench.root / "a").read_text(), (outside / "x").read_text()) == ("1", "2")


def test_no_write_goes_through_the_projects_own_path(bench):
    bench.write({"a": "1"})
    code = f"open({str(bench.root / 'a')!r}, 'w').write('2')"
    bench.run(["python", "write.py"], {"write.py": code.encode()})
    bench.output(f"echo 3 >'{bench.root}/a'; echo 4 >\"$DATA\"", env={"DATA": f"{bench.root}/a"})
    assert read_project(bench.root) == {"a": b"1"}


@pytest.mark.parametrize("worktree", [False, True])
def test_git_works_and_the_users_repository_is_untouched(bench, tmp_path, worktree):
    main = write_project(tmp_path / "main" if worktree else bench.root, {"a": "1"})
    setup = (
        "git init -q; git config user.name Me; git config user.email me@example.invalid; "
        "git remote add origin https://me:s3cret@example.invalid/r; git add a; "
        "git commit -qm first; git tag -am v v1.0; git gc -q"
    )
    require("git")
    add = f"; git worktree add -qb side '{bench.root}'" if worktree else ""
    subprocess.run(setup + add, shell=True, cwd=main, check=True)
    before = read_project(main)
    script = "git describe --dirty; git remote get-url origin; git commit -qam second; git tag v2"
    for _ in range(2):
        assert bench.output(script, {"a": b"2"}) == "v1.0-dirty\nhttps://example.invalid/r"
    assert read_project(main) == before


def test_the_virtual_environment_works_and_is_untouched(bench):
    venv.create(bench.root / ".venv", symlinks=True)
    packages = next(bench.root.glob(".venv/lib/*/site-packages"))
    write_project(packages, {"dependency.py": "print('found')"})
    bench.write({".venv/bin/tool": f"#!{bench.root}/.venv/bin/python\nimport dependency"})
    (bench.root / ".venv/bin/tool").chmod(0o755)
    bench.configure(python=None)
    before = read_project(bench.root)
    script = "python -c 'import dependency'; . .venv/bin/activate; python .venv/bin/tool"
    assert bench.output(script + "; rm -rf .venv/* 2>/dev/null; :") == "found\nfound"
    assert read_project(bench.root) == before


def test_a_lone_file(bench):
    bench.write({"a.py": "print(1)", "other": ""})
    tree = Workspace(bench.root, only=["a.py"]).snapshot()
    with Sandbox(bench.root, bench.settings).checkout(tree, CancelToken()) as copy:
        assert copy.run("ls; python a.py", timeout=60, cancel=CancelToken()).output == "a.py\n1\n"


def test_our_folders_inside_the_project_are_not_copied_into_themselves(plain):
    plain.write({"a": "1"})
    folders = plain.settings.folders
    plain.configure(folders=type(folders)(folders.config, folders.state, plain.root / ".cache"))
    for _ in range(3):
        assert plain.output("find . -name a") == "./a"


def test_a_checkout_waits_for_the_other_and_can_be_cancelled(plain):
    cancel = CancelToken()
    with plain.checkout(), pytest.raises(Cancelled):
        threading.Timer(0.3, cancel.cancel).start()
        plain.checkout(cancel=cancel).__enter__()


def test_a_models_command_does_not_wait_for_the_checks(bench):
    bench.write({"a": "1"})
    sandbox, tree = Sandbox(bench.root, bench.settings), Workspace(bench.root).snapshot()
    edited, cancel = tree.with_changes({"a": b"2"}), CancelToken()
    with (
        sandbox.checkout(tree, cancel) as ours,
        sandbox.checkout(edited, cancel, for_model=True) as its,
    ):
        assert [c.run("cat a", timeout=60, cancel=cancel).output for c in (ours, its)] == ["1", "2"]


def test_a_windows_junction_points_into_the_copy(plain, junctions):
    plain.write({"packages/lib/index.js": "old", "node_modules/other/index.js": ""})
    for name in ("node_modules/lib", "shortcut"):
        junctions(plain.root / name, plain.root / "packages/lib")
    tree = Workspace(plain.root).snapshot()
    assert (set(tree.paths), set(tree.listing.links)) == ({"packages/lib/index.js"}, {"shortcut"})
    edit = {"packages/lib/index.js": b"new"}
    assert plain.output("cat node_modules/lib/index.js shortcut/index.js", edit) == "newnew"


def test_a_damaged_manifest_or_a_missing_copy_is_rebuilt(plain):
    plain.write({"a": "1"})
    with plain.checkout() as copy:
        copy.path.parent.with_suffix(".manifest").write_bytes(b"\xff junk")
    assert plain.output("cat a") == "1"
    shutil.rmtree(copy.path)
    assert plain.output("cat a") == "1"


def test_old_and_orphaned_copies_are_removed(plain, tmp_path):
    copies = {}
    for name in ("recent", "old", "orphan"):
        with Bench(tmp_path / name, plain.settings).checkout() as copy:
            copies[name] = copy.path
    os.utime(copies["old"].parents[1] / "project", (0, 0))
    (tmp_path / "orphan").rmdir()
    plain.output("true")
    assert [name for name, path in copies.items() if path.exists()] == ["recent"]


def test_an_unusable_cache_folder_is_a_setup_error(plain):
    write_project(plain.settings.folders.cache.parent, {"cache": "a file"})
    with pytest.raises(SetupError, match="STEPSTACK_HOME"):
        plain.run("true")


@pytest.mark.parametrize("large", [False, True])
def test_a_models_command_finds_no_hidden_file(bench, monkeypatch, large):
    if large:
        monkeypatch.setattr(layout, "MOUNT_ABOVE", layout.SizeLimit(0, 0))
    hidden = dict.fromkeys([".env", "key.pem", "notes.txt", "data/a"], "hidden ")
    needed = dict.fromkeys(["a.py", "_version.py", "node_modules/m.js"], "needed ")
    bench.write(hidden | needed | {".gitignore": ".env\nnotes.txt\ndata\n_version.py"})
    sandbox, tree = Sandbox(bench.root, bench.settings), Workspace(bench.root).snapshot()
    for for_model in (False, True, False):
        with sandbox.checkout(tree, CancelToken(), for_model=for_model) as copy:
            output = copy.run(["cat", *hidden, *needed], timeout=60, cancel=CancelToken()).output
        assert (output.count("hidden"), output.count("needed")) == (0 if for_model else 4, 3)


@pytest.mark.parametrize("watched", [False, True])
def test_any_history_of_edits_and_damage_ends_in_the_right_copy(plain, monkeypatch, watched):
    monkeypatch.setattr(clean_folders, "MIN_FILES_TO_WATCH", 0 if watched else 10**9)
    names = [folder + name for folder in ("", "a/", "a/b/", "c/", "c/d/e/") for name in "xy"]
    plain.write(dict.fromkeys(names, "0"))
    base, rng = Workspace(plain.root).snapshot(), random.Random(1)
    ours, another = (Sandbox(plain.root, plain.settings) for _ in range(2))
    for turn in range(300):
        edited = rng.sample([*names, "n/m/z"], rng.randrange(4))
        tree = base.with_changes({path: rng.choice([None, b"1", b"2"]) for path in edited})
        with rng.choice([ours, ours, ours, another]).checkout(tree, CancelToken()) as copy:
            assert read_project(copy.path) == {path: tree.read(path) for path in tree.paths}
            assert all(any(folder.iterdir()) for folder in copy.path.glob("**/"))
            victim = rng.choice(sorted(copy.path.rglob("*")))
            match rng.randrange(6):
                case 0:
                    victim.rename(copy.path / f"moved{turn}")
                    victim.mkdir()
                case 1:
                    victim.rename(victim.with_name(f"moved{turn}"))
                case 2 | 3:
                    (victim / "new" if victim.is_dir() else victim).write_text("9")


def test_pytest_runs_with_its_temporary_folder(bench):
    bench.write({"test_a.py": "def test_a(tmp_path):\n    (tmp_path / 'x').touch()"})
    assert "1 passed" in bench.output(["python", "-m", "pytest"], env=NO_PLUGINS)
