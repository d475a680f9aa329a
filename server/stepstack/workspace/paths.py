"""Which paths lie in a project, and where they really lead."""

import hashlib
import os
import re
from pathlib import Path

from stepstack.core.errors import InvalidReply
from stepstack.workspace.disk.listing import VERSION_CONTROL
from stepstack.workspace.disk.reading import is_link

_UNUSABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udc7f\udd00-\udfff]")
_NOT_ON_WINDOWS = re.compile(
    r'[<>:"|?*]|[. ]$|^(con|prn|aux|nul|com\d|lpt\d)(\.|$)', flags=re.IGNORECASE
)
# macOS skips these characters when it compares names.
_INVISIBLE = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")
_LONGEST_NAME = 255
_LONGEST_PATH = 1000


def inside(root: Path, path: str | Path) -> str | None:
    """Return the project path that `path` leads to through any links, or None if outside."""
    try:
        return Path(os.path.realpath(root / path)).relative_to(root).as_posix()
    except (OSError, ValueError):
        return None


def writable_path(root: Path, written: str) -> str:
    """Return the project path for what a model wrote, or refuse it. `root` holds no links."""
    path = written.strip().replace("\\", "/")
    if not path or _UNUSABLE.search(path):
        raise InvalidReply(f"{written!r} is not a file name. Give a path such as src/app.py.")
    too_long = any(len(os.fsencode(name)) > _LONGEST_NAME for name in path.split("/"))
    if too_long or len(path) > _LONGEST_PATH:
        raise InvalidReply(f"{path[:60]}... is too long for a path. Choose a shorter one.")
    elsewhere = re.match(r"~[\w.-]*/|~$", path) or (os.name != "nt" and re.match(r"\w:/", path))
    real = None if elsewhere else inside(root, path)
    if real is None:
        raise InvalidReply(
            f"{path} is outside the project, or leads there through a link. "
            "Give a path inside it, relative to its root."
        )
    if path.endswith("/") or real == ".":
        raise InvalidReply(f"{path} is a folder. Name a file.")
    if any(map(_is_version_control, real.split("/"))):
        raise InvalidReply(
            f"{path} belongs to version control, which is never edited. Leave it alone."
        )
    if os.name == "nt" and any(map(_NOT_ON_WINDOWS.search, real.split("/"))):
        raise InvalidReply(f"Windows does not allow the name {path}. Choose another.")
    if is_link(root / real):
        raise InvalidReply(f"{path} is a link that leads back to itself. Name a real file.")
    return real


def parents_of(path: str) -> list[str]:
    """Return the folders above a path, outermost first and without the root."""
    return [path[:index] for index, character in enumerate(path) if character == "/"]


def _is_version_control(name: str) -> bool:
    plain = _INVISIBLE.sub("", name).partition(":")[0].rstrip(". ").lower()
    return plain in VERSION_CONTROL or plain == "git~1"


def project_key(root: Path) -> str:
    """Return the name of the folders that we keep for a project, outside it."""
    real = root.resolve()
    readable = re.sub(r"[^A-Za-z0-9_-]+", "-", real.name).strip("-")[:24] or "project"
    return f"{readable}-{hashlib.sha256(os.fsencode(os.path.normcase(real))).hexdigest()[:12]}"
