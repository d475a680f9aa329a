"""Presents the user's own work as a change to an earlier commit, for `check --since`."""

import os

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import UsageError
from stepstack.sandbox.user_git import run_git
from stepstack.workspace.snapshot import Snapshot

_REGULAR_FILE = ":100"


def change_since(now: Snapshot, ref: str, cancel: CancelToken) -> Snapshot:
    """Return the files as they are, as edits to the commit at which HEAD branched from `ref`."""

    def git(*arguments: str) -> bytes:
        result = run_git(arguments, now.root, cancel)
        if result.status:
            said = result.errors.strip().partition("\n")[0] or "they share no commit"
            raise UsageError(
                f"Git cannot compare this work with `{ref}`: {said.rstrip('.')}. Name a commit or "
                "a branch of this repository. In a shallow clone, fetch its history first."
            )
        return result.output

    start = git("merge-base", "--end-of-options", ref, "HEAD").decode().strip()
    changed = git("diff", "--raw", "-z", "--no-renames", "--relative", start, "--")
    untracked = git("ls-files", "-z", "--others", "--exclude-standard")
    old: dict[str, bytes | None] = dict.fromkeys(os.fsdecode(untracked).split("\0")[:-1])
    fields = os.fsdecode(changed).split("\0")[:-1]
    for modes, path in zip(fields[::2], fields[1::2], strict=True):
        existed = modes.startswith(_REGULAR_FILE)
        old[path] = git("cat-file", "--filters", f"{start}:./{path}") if existed else None
    # Links and submodules stay as they are now.
    old = {
        path: data
        for path, data in old.items()
        if path in now.paths or (data is not None and not os.path.lexists(now.root / path))
    }
    return now.with_unsaved(old).with_changes({path: now.read(path) for path in old})
