"""Reads the images that a request names or a model asks for."""

import base64
from pathlib import PurePosixPath

from stepstack.core.errors import InvalidReply
from stepstack.core.messages import Image

LARGEST_IMAGE = 5_000_000
_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
# Providers reject an image whose declared type is not its real one, so the suffix is not enough.
_SIGNATURES = {b"\x89PNG": "png", b"\xff\xd8\xff": "jpeg", b"GIF8": "gif", b"RIFF": "webp"}


def is_image(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in _SUFFIXES


def image_from(path: str, data: bytes) -> Image:
    """Return the image for a message. Raises InvalidReply if no model would take it."""
    kind = next((kind for start, kind in _SIGNATURES.items() if data.startswith(start)), None)
    if kind is None:
        raise InvalidReply(f"{path} is not a PNG, JPEG, GIF or WebP image. Save it as one.")
    if len(data) > LARGEST_IMAGE:
        raise InvalidReply(f"{path} is over the limit of 5 MB for an image. Scale it down.")
    return Image(f"image/{kind}", base64.b64encode(data).decode("ascii"))
