"""Refuses changes to the files that their owner has made read-only."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress

from stepstack.core.errors import InvalidReply
from stepstack.workspace.snapshot import Snapshot


def refuse_read_only(tree: Snapshot, paths: Iterable[str]) -> None:
    """Raise InvalidReply for the first of the files that has no write permission at all."""
    for path in paths:
        with suppress(OSError):
            if not os.stat(tree.root / path).st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH):
                raise InvalidReply(
                    f"{path} is read-only. Leave it alone, or ask the user to make it writable."
                )
