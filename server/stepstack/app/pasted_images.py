"""Stores images that arrive as data, since a request names its images by their paths."""

import base64
import hashlib
import re
import time
from contextlib import suppress
from pathlib import Path, PurePosixPath

from stepstack.context.images import image_from
from stepstack.core.errors import InvalidReply, SetupError, UsageError

KEPT_SECONDS = 30 * 24 * 3600


def store_image(state: Path, name: str, encoded: str) -> str:
    """Write a base64 image under the project's state folder, and return its absolute path."""
    stem = re.sub(r"[^\w-]+", "-", PurePosixPath(name).stem).strip("-")[:60] or "image"
    try:
        data = base64.b64decode(encoded)
        suffix = image_from(stem, data).media_type.removeprefix("image/")
    except ValueError:
        raise UsageError(f"The data of {stem} is not base64. Attach the image again.") from None
    except InvalidReply as refusal:
        raise UsageError(str(refusal)) from None
    _remove_old(state / "images")
    file = state / "images" / hashlib.sha256(data).hexdigest()[:16] / f"{stem}.{suffix}"
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
    except OSError as error:
        raise SetupError(f"Cannot write {file}: {error.strerror}. Free some space.") from None
    return str(file)


def _remove_old(images: Path) -> None:
    for file in images.glob("*/*"):
        with suppress(OSError):
            if time.time() - file.stat().st_mtime > KEPT_SECONDS:
                file.unlink()
                file.parent.rmdir()
