"""Names the folders that we keep for a project, outside it."""

import hashlib
import os
import re
from pathlib import Path


def project_key(root: Path) -> str:
    real = root.resolve()
    readable = re.sub(r"[^A-Za-z0-9_-]+", "-", real.name).strip("-")[:24] or "project"
    return f"{readable}-{hashlib.sha256(os.fsencode(os.path.normcase(real))).hexdigest()[:12]}"
