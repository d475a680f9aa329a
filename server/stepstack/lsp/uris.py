"""Turns the editor's URIs into paths."""

from pathlib import Path

from pygls.uris import to_fs_path

from stepstack.core.errors import UsageError


def real_path(uri: str) -> Path | None:
    """Return a URI's path with escapes and links resolved, or None if it names no file."""
    try:
        return checked_path(uri)
    except UsageError:
        return None


def checked_path(uri: str) -> Path | None:
    """Like `real_path`, but raise for a URI that is malformed, and not just of another scheme."""
    try:
        path = to_fs_path(uri)
        return Path(path).resolve() if path else None
    except (ValueError, OSError, RuntimeError) as error:
        raise UsageError(
            f"{uri[:200]!r} is not a valid URI of a file ({error}). Give one such as "
            "file:///home/me/project/app.py."
        ) from None
