"""Tells the model, and the user, what became of the things that a command wrote."""

from collections.abc import Iterable, Iterator, Sequence

from stepstack.core.phrases import headline, listed
from stepstack.sandbox.commands.ignored import is_tool_output
from stepstack.sandbox.commands.runner import Command, CommandOutcome
from stepstack.sandbox.commands.written_files import DropReason
from stepstack.tools.tool_protocol import ToolContext
from stepstack.workspace.snapshot import Snapshot

PATHS_SHOWN = 25
REPOSITORY_UNCHANGED = (
    "This is a private copy: the user's repository did not change, and nothing was pushed. Your "
    "file changes are still delivered, and the user can commit them with `stepstack commit`. "
    "Do not report a commit or a push."
)
NOT_COMMITTED = (
    "A git commit or push ran only in the private copy, so your repository did not change. "
    "`stepstack commit` commits what was delivered."
)
_WHY_DROPPED: dict[DropReason, str] = {
    "ignored": "Ignored, so not delivered and not seen by the checks",
    "secret": "Not kept, since files with such names hold secrets",
    "link": "Not kept, since only regular files can be delivered, and no change to a link",
    "name": "Not kept, since no file can be delivered at that path",
}


def kept(tree: Snapshot, outcome: CommandOutcome, discards: Sequence[str]) -> list[str]:
    """Return the lines that tell the model which files changed, and which were left out."""
    contents, bits = outcome.changes.contents, outcome.changes.executables
    old = [path for path, data in contents.items() if data is not None and path in tree.paths]
    groups = {
        "Created": [path for path in contents if path not in tree.paths],
        "Changed": [path for path in old if contents[path] != tree.peek(path)],
        "Deleted": [path for path, data in contents.items() if data is None],
        "Made executable": [path for path in old if bits.get(path)],
        "No longer executable": [path for path in old if bits.get(path) is False],
    }
    lines = [f"{label}: {_names(paths)}" for label, paths in groups.items() if paths]
    lines += _dropped(outcome, _WHY_DROPPED)
    if discards:
        lines.append(
            f"That also took out the user's own uncommitted changes to {_names(discards)}. "
            "Put them back before you finish, unless the user asked for this."
        )
    if outcome.frozen_installs:
        lines.append(
            f"{_names(outcome.frozen_installs)} was uninstalled again, because that frozen copy "
            "would hide later edits. Install the project itself as editable, with -e."
        )
    if outcome.taken_back:
        lines.append(
            f"Everything that this command changed was taken back: {outcome.taken_back}. "
            "Write such output to /tmp, or add it to .gitignore first."
        )
    return lines


def discarded(outcome: CommandOutcome, *, may_keep: bool) -> list[str]:
    """Return the line that says what a command wrote in vain, if it wrote anything."""
    what = _written(outcome)
    advice = " To keep it, use run(command, keep=True)." if may_keep else ""
    return [f"What it wrote was discarded: {what}.{advice}"] if what else []


def warnings_for_kept(command: Command, outcome: CommandOutcome) -> list[str]:
    """Return what the user's report must say about a command whose changes were to be kept."""
    lines = list(_dropped(outcome, ("secret", "link", "name")))
    lines += [f"Taken back, since {outcome.taken_back}"] if outcome.taken_back else []
    return [f"After `{headline(command.text)}`: {line}." for line in lines]


def warnings_for_discarded(
    command: Command, outcome: CommandOutcome, context: ToolContext
) -> list[str]:
    """Return what the user's report must say about a command whose changes were discarded."""
    if context.request.mode == "ask" or not (what := _written(outcome)):
        return []
    return [
        f"What `{headline(command.text)}` wrote was discarded: {what}. "
        "A plan keeps it with run(command, keep=True)."
    ]


def _written(outcome: CommandOutcome) -> str:
    paths = [*outcome.changes.contents, *outcome.changes.dropped]
    return outcome.taken_back or _names(path for path in paths if not is_tool_output(path))


def _dropped(outcome: CommandOutcome, reasons: Iterable[DropReason]) -> Iterator[str]:
    dropped = outcome.changes.dropped
    for reason in reasons:
        if paths := [p for p, why in dropped.items() if why == reason and not is_tool_output(p)]:
            yield f"{_WHY_DROPPED[reason]}: {_names(paths)}"


def _names(paths: Iterable[str]) -> str:
    # A file's name can hold a line end or an escape code.
    names = sorted(path if path.isprintable() else ascii(path) for path in paths)
    return listed(names, PATHS_SHOWN) if names else ""
