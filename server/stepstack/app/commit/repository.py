"""Reads and writes the user's git repository. Paths are relative to its top folder."""

import os
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from stepstack.core.cancel import CancelToken
from stepstack.core.errors import SetupError
from stepstack.sandbox.user_git import GitResult, run_git

REGULAR, EXECUTABLE, SUBMODULE = "100644", "100755", "160000"

_UNFINISHED = {"MERGE_HEAD": "merge", "CHERRY_PICK_HEAD": "cherry-pick", "REVERT_HEAD": "revert"}
_LOCK_WAITS = (0.05, 0.2, 0.5, 1)


@dataclass(frozen=True)
class Entry:
    """A file in a commit or in the index."""

    mode: str
    blob: str


class Repository:
    def __init__(self, project: Path, cancel: CancelToken) -> None:
        found = run_git(["rev-parse", "--show-toplevel", "--show-prefix"], project, cancel)
        if found.status:
            raise SetupError(
                f"Git cannot commit in {project}. If that is not a repository yet, run `git init` "
                f"there. Git said: {found.errors.strip()}"
            )
        top, prefix, *_ = os.fsdecode(found.output).split("\n")
        self.top = Path(top)
        self.prefix = prefix
        """The project's folder in the repository, with a final slash unless it is the top."""
        self.cancel = cancel

    def attempt(self, *arguments: str, stdin: bytes = b"", index: Path | None = None) -> GitResult:
        return run_git(arguments, self.top, self.cancel, stdin=stdin, index=index)

    def git(self, *arguments: str, stdin: bytes = b"", index: Path | None = None) -> bytes:
        """Return a git command's output, or raise if it fails."""
        result = self.attempt(*arguments, stdin=stdin, index=index)
        if result.status:
            raise SetupError(f"`git {arguments[0]}` failed: {result.errors.strip()}")
        return result.output

    def revision(self, name: str) -> str | None:
        return (
            self.attempt("rev-parse", "--quiet", "--verify", name).output.decode().strip() or None
        )

    def branch(self) -> str:
        name = self.attempt("symbolic-ref", "--quiet", "--short", "HEAD").output
        return name.decode(errors="replace").strip()

    def contains(self, commit: str) -> bool:
        """Check whether a commit is in the history of HEAD."""
        return self.attempt("merge-base", "--is-ancestor", commit, "HEAD").status == 0

    def index_file(self) -> Path:
        return self.top / os.fsdecode(self.git("rev-parse", "--git-path", "index")).rstrip("\n")

    def trusts_file_modes(self) -> bool:
        return self.attempt("config", "--type=bool", "core.fileMode").output.strip() != b"false"

    def require_idle(self) -> None:
        """Raise if git is in the middle of something that a commit would finish or spoil."""
        for name, operation in _UNFINISHED.items():
            if self.revision(name):
                raise SetupError(
                    f"Nothing was committed, because a {operation} is under way. "
                    "Finish or abort it first."
                )
        if self.git("ls-files", "--unmerged"):
            raise SetupError(
                "Nothing was committed, because git has conflicts. Resolve them first."
            )
        lock = Path(f"{self.index_file()}.lock")
        if not _disappears(lock):
            raise SetupError(
                "Nothing was committed, because another git process is at work. Wait for it, "
                f"or if there is none, delete {lock}."
            )

    def committed(self, commit: str | None) -> dict[str, Entry]:
        """Return the files of a commit. None stands for a branch with no commit yet."""
        rows = _rows(self.git("ls-tree", "-r", "-z", commit)) if commit else []
        return {path: Entry(mode, blob) for (mode, _, blob), path in rows}

    def staged(self, index: Path | None = None) -> dict[str, Entry]:
        rows = _rows(self.git("ls-files", "--stage", "-z", index=index))
        return {path: Entry(mode, blob) for (mode, blob, _), path in rows}

    def stage(self, entries: Mapping[str, Entry | None], index: Path | None = None) -> None:
        """Set entries of the index, or with None remove them. No working file is touched."""
        nothing = Entry("0", "0" * len(self.git("hash-object", "--stdin").strip()))
        # Removals go first, since a new folder may take a deleted file's name.
        ordered = sorted(entries.items(), key=lambda item: item[1] is not None)
        rows = (f"{(e or nothing).mode} {(e or nothing).blob}\t{path}\0" for path, e in ordered)
        _disappears(Path(f"{index or self.index_file()}.lock"))
        self.git(
            "update-index", "-z", "--index-info", stdin=os.fsencode("".join(rows)), index=index
        )
        self.attempt("update-index", "-q", "--refresh", index=index)

    def ignored(self, paths: Collection[str]) -> set[str]:
        # `./` keeps a name that starts with a colon from being read as a pattern.
        names = os.fsencode("".join(f"./{path}\0" for path in paths))
        found = self.attempt("check-ignore", "-z", "--stdin", stdin=names).output
        return {name.removeprefix("./") for name in os.fsdecode(found).split("\0")[:-1]}

    def read(self, blob: str) -> bytes:
        return self.git("cat-file", "blob", blob)

    def store(self, data: bytes, path: str | None = None) -> str:
        """Store a blob. With `path`, git first applies that file's filters and line-end rules."""
        conversion = "--no-filters" if path is None else f"--path={path}"
        return self.git("hash-object", "-w", "--stdin", conversion, stdin=data).decode().strip()

    def subjects(self, count: int, paths: Collection[str] = ()) -> list[str]:
        """Return the latest subjects, of all commits or of those that changed these paths."""
        options = ("--no-merges", "--no-show-signature", "--encoding=UTF-8", "--format=%s")
        log = self.attempt("--literal-pathspecs", "log", f"-{count}", *options, "--", *paths)
        return log.output.decode(errors="replace").splitlines()


def _rows(listing: bytes) -> list[tuple[list[str], str]]:
    rows = (row.partition("\t") for row in os.fsdecode(listing).split("\0")[:-1])
    return [(fields.split(), path) for fields, _, path in rows]


def _disappears(lock: Path) -> bool:
    """Wait a moment for a lock file to go, since editors run `git status` all the time."""
    for seconds in _LOCK_WAITS:
        if not lock.exists():
            return True
        time.sleep(seconds)
    return not lock.exists()
