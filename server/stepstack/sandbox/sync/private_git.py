"""A git repository of the copy's own, which borrows the objects of the user's."""

import io
import os
import re
import shutil
from collections.abc import Mapping, Set
from pathlib import Path

from stepstack.core.cancel import CancelToken
from stepstack.sandbox.confinement.bubblewrap import Mount
from stepstack.sandbox.copy_folders import CopyPaths
from stepstack.sandbox.environment import command_environment
from stepstack.sandbox.process import run_process
from stepstack.sandbox.sync.sources import CopiedFile, FileSource, GeneratedFile, copies_of
from stepstack.workspace.disk.git import git_folders, index_signature, read_config, tracked_paths
from stepstack.workspace.snapshot import Snapshot

_SHARED_GIT = (
    "packed-refs",
    "shallow",
    "refs/heads",
    "refs/tags",
    "refs/remotes",
    "info",
    "reftable",
)
_SAFE_SECTIONS = (b"core", b"extensions", b"user", b"remote", b"branch")
_UNSAFE_KEY = re.compile(rb"(?i)worktree\w*|bare|hookspath|fsmonitor|sshcommand|askpass|pushurl")
_LOGIN_IN_URL = re.compile(rb"(?<=://)[^/@\s]+@")
_WORKING_CONFIG = b"""[url "/dev/null/the-private-copy-never-pushes/"]
\tpushInsteadOf = ""
[commit]
\tgpgSign = false
[tag]
\tgpgSign = false
[gc]
\tauto = 0
"""
_PATHS_PER_CALL = 100


def add_private_git(
    paths: CopyPaths, extras: dict[str, FileSource], folders: set[str], mounts: list[Mount]
) -> None:
    """Add a repository like `git clone --shared`, with the user's index and without hooks."""
    own, common = git_folders(paths.root)
    if not (own / "HEAD").is_file() or not (common / "objects").is_dir():
        return
    indexes = [file.name for file in own.glob("sharedindex.*")]
    for folder, names in ((common, _SHARED_GIT), (own, ("HEAD", "index", *indexes))):
        for name in names:
            extras.update(copies_of(folder / name, f".git/{name}"))
    extras[".git/config"] = GeneratedFile(_safe_config(common / "config"))
    objects = common / "objects"
    if paths.mounted:  # The copy covers the real path.
        mounts.append(Mount(paths.folder / "git-objects", objects))
        objects = paths.folder / "git-objects"
    extras[".git/objects/info/alternates"] = GeneratedFile(os.fsencode(objects.as_posix()) + b"\n")
    folders.update((".git/refs/heads", ".git/refs/tags"))


def create_working_git(
    tree: Snapshot,
    paths: CopyPaths,
    files: Mapping[str, FileSource],
    present: Set[str],
    cancel: CancelToken,
) -> None:
    """Write the repository for a model's commands, from the files that `add_private_git` chose.

    It cannot push. Tracked files that the copy lacks, such as secrets, do not show as deleted.
    """
    for folder in ("refs/heads", "refs/tags"):
        (paths.copy / ".git" / folder).mkdir(parents=True, exist_ok=True)
    for path, source in files.items():
        (paths.copy / path).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(source, CopiedFile):
            shutil.copy2(source.file, paths.copy / path)
        elif isinstance(source, GeneratedFile):
            more = _WORKING_CONFIG if path == ".git/config" else b""
            (paths.copy / path).write_bytes(source.content + more)
    lacking = tracked_paths(tree.root, index_signature(tree.root)) - present - tree.overlay.keys()
    hidden = sorted(p for p in lacking if not p.endswith("/") and os.path.isfile(tree.root / p))
    for start in range(0, len(hidden), _PATHS_PER_CALL):
        # This runs unconfined, on a repository that no command has touched yet.
        mark = ["git", "update-index", "--skip-worktree", "--", *hidden[start:][:_PATHS_PER_CALL]]
        run_process(mark, cwd=paths.copy, env=command_environment(), timeout=60, cancel=cancel)


def _safe_config(file: Path) -> bytes:
    """Return a repository's settings without those that run programs or hold credentials."""
    from dulwich.config import ConfigFile

    original, safe, text = read_config(file), ConfigFile(), io.BytesIO()
    for section in original.sections():
        if section[0].lower() in _SAFE_SECTIONS:
            for key, value in original.items(section):
                if not _UNSAFE_KEY.fullmatch(key):
                    safe.add(section, key, _LOGIN_IN_URL.sub(b"", value))
    safe.write_to_file(text)
    return text.getvalue()
