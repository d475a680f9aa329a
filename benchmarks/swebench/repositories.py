"""Makes a task's checkout, which holds no commit after its base, and takes a patch from it."""

import os
import shutil
import stat
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.swebench.tasks import Task
from stepstack.core.errors import SetupError


def git(folder: Path, *arguments: str, stdin: bytes = b"", **variables: str) -> bytes:
    """Run git without the user's settings, which could change a checkout or a patch."""
    isolated = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", **variables}
    return _run(["git", "--literal-pathspecs", *arguments], folder, stdin, isolated)


def find_repository(task: Task, local: Path | None, clones: Path, clone_url: str) -> Path:
    """Return the task's repository in the `local` folder, or else clone it, once."""
    flat = task.repo.replace("/", "__")
    if local:
        names = dict.fromkeys([flat, task.repo, task.repo.rpartition("/")[2]])
        for folder in (local / (name + ending) for name in names for ending in ("", ".git")):
            if (folder / ".git").exists() or (folder / "HEAD").is_file():
                return folder
        raise SetupError(f"{local} has no repository {' or '.join(names)}. Clone it there.")
    clone = clones / f"{flat}.git"
    if not clone.exists():
        clones.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=clones) as scratch:
            url = f"{clone_url.rstrip('/')}/{task.repo}"
            command = ["git", "clone", "--quiet", "--bare", "--", url, "new"]
            _run(command, Path(scratch), b"", {"GIT_TERMINAL_PROMPT": "0"})
            Path(scratch, "new").rename(clone)
    return clone


def check_out(source: Path, commit: str, folder: Path) -> None:
    """Make `folder` a repository with only the commit, its ancestors and their tags.

    A clone would hold the later commits too, and with them the fix.
    """
    try:
        whole = git(source, "rev-parse", "--verify", "--quiet", f"{commit}^{{commit}}")
    except SetupError:
        raise SetupError(f"{source} has no commit {commit}. Fetch it there.") from None
    remove(folder)
    folder.mkdir(parents=True)
    git(folder, "init", "--quiet", "--initial-branch=main")
    wanted = f"{whole.decode().strip()}:refs/heads/main"
    options = ("--quiet", "--update-head-ok", "--update-shallow", "--no-write-fetch-head")
    git(folder, "-c", "core.logAllRefUpdates=false", "fetch", *options, str(source), wanted)
    git(folder, "reset", "--quiet", "--hard")


def patch_of(folder: Path, commit: str, paths: Sequence[str]) -> str:
    """Return the diff from the commit to these files, after trying it with `git apply`."""
    if not paths:
        return ""
    with tempfile.TemporaryDirectory() as scratch:
        index = {"GIT_INDEX_FILE": str(Path(scratch, "index"))}
        git(folder, "read-tree", commit, **index)
        names = b"\0".join(map(os.fsencode, paths))
        add = ("update-index", "--add", "--remove", "--replace", "-z", "--stdin")
        git(folder, *add, stdin=names, **index)
        diff = ("diff", "--cached", "--binary", "--no-renames", commit)
        try:
            patch = git(folder, *diff, **index).decode()
        except UnicodeDecodeError:
            # The harness writes a patch as UTF-8, so other bytes survive only in the binary form.
            attributes = Path(scratch, "attributes")
            attributes.write_text("* -diff\n")
            patch = git(folder, "-c", f"core.attributesFile={attributes}", *diff, **index).decode()
        if patch:
            git(folder, "read-tree", commit, **index)
            git(folder, "apply", "--cached", "--check", stdin=patch.encode(), **index)
    return patch


def remove(folder: Path) -> None:
    def again_if_read_only(function, path, _error):  # As git's objects are, on Windows.
        os.chmod(path, stat.S_IRWXU)
        function(path)

    if folder.exists():
        shutil.rmtree(folder, onerror=again_if_read_only)


def _run(command: list[str], folder: Path, stdin: bytes, variables: dict[str, str]) -> bytes:
    try:
        done = subprocess.run(
            command, cwd=folder, input=stdin, capture_output=True, env=os.environ | variables
        )
    except OSError as error:
        raise SetupError(f"git could not be started: {error.strerror}. Install it.") from None
    if done.returncode:
        raise SetupError(f"git failed in {folder}: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout
