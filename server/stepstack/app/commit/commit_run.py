"""Commits a run's delivery through `git commit`, from an index that holds nothing else."""

import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from stepstack.app.commit.hook_fixes import recording_hook_fixes, with_hook_fixes
from stepstack.app.commit.index_entries import CommitSelection, Files, select, update_index
from stepstack.app.commit.log_style import History
from stepstack.app.commit.message import commit_message
from stepstack.app.commit.own_changes import own_changes
from stepstack.app.commit.repository import Repository
from stepstack.app.services import ProjectServices
from stepstack.core.cancel import CancelToken
from stepstack.core.changes import FileChange
from stepstack.core.errors import Cancelled, SetupError, UsageError
from stepstack.core.phrases import counted, listed
from stepstack.core.runs import Request
from stepstack.core.stops import RunStopped
from stepstack.core.text import printable
from stepstack.core.tokens import clip
from stepstack.journal.records import RunRecord

SUBJECTS_READ = 30
RUNS_SEARCHED = 20
OUTPUT_TOKENS = 1000


def require_committable(root: Path, request: Request) -> None:
    """Raise, before a model is paid, if the request's change could not be committed."""
    if request.dry_run:
        raise UsageError("A dry run delivers nothing to commit. Leave out one of the two options.")
    Repository(root, CancelToken()).require_idle()


def commit_run(
    services: ProjectServices, record: RunRecord, cancel: CancelToken, message: str | None = None
) -> str:
    """Commit what the run delivered, note the commit in `record`, and say what was done."""
    repository = Repository(services.root, cancel)
    repository.require_idle()
    log, parent = services.journal.changes(record.id), repository.revision("HEAD")
    done = record.committed_batches if record.commit and repository.contains(record.commit) else 0
    changes = with_hook_fixes(log, services.root, own_changes(log, done))
    head = repository.committed(parent)
    selection = select(repository, head, changes)
    _require_separable(services, record, repository, selection)
    if not selection.entries:
        said = " ".join(_left_out(selection)) or f"The change of run {record.id} is in git already."
        raise RunStopped("conflict", f"There is nothing to commit. {said}")
    if message is None:
        services.redactor.learn(services.workspace.snapshot())
        history = _history(repository, selection)
        message = services.redactor.scrub(commit_message(record, changes, history))
    with recording_hook_fixes(log, services.root, changes):
        commit = _commit(repository, parent, selection, printable(message), record.id)
    record.commit, record.committed_batches = commit, len(log.batches("delivered"))
    notes = [
        *_tidy_up(repository, head, commit, selection),
        *_left_out(selection),
        *_unsaved(services, changes),
    ]
    if selection.whole:
        notes.append(f"Not in git before, and so committed whole: {listed(selection.whole)}.")
    files, subject = counted(len(selection.entries), "file"), "".join(repository.subjects(1))
    return " ".join([f'Committed {files} as {commit[:7]}, "{subject}".', *notes])


def _require_separable(
    services: ProjectServices, record: RunRecord, repository: Repository, selection: CommitSelection
) -> None:
    """Raise if the change builds on work that is not committed, and say whose that is."""
    if not (paths := {*selection.conflicts, *selection.whole}):
        return
    journal = services.journal
    earlier = [
        other.id
        for other in reversed(journal.runs(RUNS_SEARCHED, scripts=True))
        if other.started < record.started
        and not (other.commit or other.undone)
        and any(
            repository.prefix + change.path in paths
            for change in journal.changes(other.id).net("delivered")
        )
    ]
    if not (earlier or selection.conflicts):
        return
    fix = "Commit your own changes there first, or commit both together with git."
    if earlier:
        fix = f"If that is the work of an earlier run, first use `stepstack commit {earlier[0]}`."
    raise RunStopped(
        "conflict",
        f"Nothing was committed: the run changed lines of {listed(sorted(paths))} that are not "
        f"in the last commit. {fix}",
    )


def _history(repository: Repository, selection: CommitSelection) -> History:
    nearby = repository.subjects(SUBJECTS_READ // 3, list(selection.entries)[:20])
    return History(repository.subjects(SUBJECTS_READ), nearby, repository.branch())


def _commit(
    repository: Repository, parent: str | None, selection: CommitSelection, message: str, run: str
) -> str:
    """Run `git commit` on a temporary index, and return the new commit."""
    with tempfile.TemporaryDirectory(prefix="stepstack-commit-") as folder:
        index, text = Path(folder, "index"), Path(folder, "message")
        text.write_bytes(message.encode())
        if parent:
            # Starting from the real index keeps its file times and its sparse checkout.
            if (real := repository.index_file()).exists():
                shutil.copy2(real, index)
            repository.git("read-tree", "--reset", "-i", parent, index=index)
        repository.stage(selection.entries, index)
        if repository.revision("HEAD") != parent:
            raise RunStopped("conflict", "Nothing was committed: HEAD moved meanwhile. Try again.")
        options = ("--quiet", "--cleanup=whitespace", f"--file={text}")
        try:
            result = repository.attempt("commit", *options, index=index)
        except Cancelled:
            result = None
    # The commit may exist even so, and then the index has to follow it.
    repository.cancel = CancelToken()
    commit = repository.revision("HEAD")
    if commit and commit != parent and not (result and result.status):
        return commit
    if result is None:
        raise Cancelled("Cancelled. Nothing was committed.")
    said = (result.output.decode(errors="replace") + result.errors).strip()
    raise RunStopped(
        "checks",
        "Nothing was committed, because git or one of its hooks refused. The change is still in "
        f"your files. Fix the cause and use `stepstack commit {run}`, or if you have to edit the "
        "change, commit it with git.\n"
        + (clip(said, OUTPUT_TOKENS) or f"Git gave no reason, only the status {result.status}."),
    )


def _tidy_up(
    repository: Repository, old: Files, commit: str, selection: CommitSelection
) -> list[str]:
    """Make the real index follow the commit, and return what the user should know."""
    new, notes = repository.committed(commit), []
    meant = {**old, **selection.entries}
    if hooked := sorted(p for p in meant.keys() | new.keys() if meant.get(p) != new.get(p)):
        notes.append(f"Your hooks changed {listed(hooked)} in the commit.")
    try:
        if kept := update_index(repository, old, new):
            notes.append(f"What you staged in {listed(kept)} changes the same lines, and is kept.")
    except SetupError as error:
        notes.append(
            "The index could not be updated, so git shows the change as staged in reverse. "
            f"Use `git restore --staged` on its files. {error}"
        )
    return notes


def _left_out(selection: CommitSelection) -> list[str]:
    reasons = {"git ignores them": selection.ignored, "in another repository": selection.nested}
    return [f"Left out ({why}): {listed(paths)}." for why, paths in reasons.items() if paths]


def _unsaved(services: ProjectServices, changes: Sequence[FileChange]) -> list[str]:
    buffers = services.workspace.snapshot().unsaved
    unsaved = [
        change.path
        for change in changes
        if (text := buffers.get(change.path)) is not None
        and (file := services.root / change.path).is_file()
        and file.read_bytes() != text
    ]
    return [f"Not saved yet, so git shows as changed: {listed(unsaved)}."] if unsaved else []
