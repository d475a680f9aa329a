"""A git repository of the copy's own, which borrows the objects of the user's."""

import io
import os
import re
from pathlib import Path

from stepstack.sandbox.confinement.bubblewrap import Mount
from stepstack.sandbox.folders import CopyPaths
from stepstack.sandbox.sync.sources import FileSource, GeneratedFile, copies_of
from stepstack.workspace.disk.git import git_folders, read_config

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
_UNSAFE_KEY = re.compile(rb"(?i)worktree\w*|bare|hookspath|fsmonitor|sshcommand|askpass")
_LOGIN_IN_URL = re.compile(rb"(?<=://)[^/@\s]+@")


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
    if paths.confined:  # The copy covers the real path.
        mounts.append(Mount(paths.folder / "git-objects", objects))
        objects = paths.folder / "git-objects"
    extras[".git/objects/info/alternates"] = GeneratedFile(os.fsencode(objects.as_posix()) + b"\n")
    folders.update((".git/refs/heads", ".git/refs/tags"))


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
