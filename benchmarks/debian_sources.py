"""Upstream source releases, fetched by apt from the Debian mirror that this machine uses.

python -m benchmarks.debian_sources cjson    # prints the unpacked folder
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.sdists import cache_folder, unpack


def fetch_source(package: str) -> Path:
    """Return the upstream release of a source package, without Debian's patches."""
    folder = cache_folder() / "debian" / package
    if not folder.is_dir():
        options = _source_lists()
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            command = ["apt-get", *options, "source", "--download-only", package]
            subprocess.run(command, cwd=scratch, check=True, capture_output=True)
            archive = next(f for f in Path(scratch).glob("*.orig.tar.*") if f.suffix != ".asc")
            shutil.move(unpack(archive, Path(scratch, "unpacked")), folder)
    return folder


def _source_lists() -> list[str]:
    """Return the options for lists of our own, so that the machine's apt stays as it is."""
    state = cache_folder() / "debian" / "apt"
    settings = {
        "Etc::SourceList": state / "sources.list",
        "Etc::SourceParts": state / "none",
        "State::Lists": state / "lists",
        "Cache": state,
    }
    options = ["-qq", *(f"-oDir::{name}={value}" for name, value in settings.items())]
    if not list(state.glob("lists/*Sources*")):
        (state / "lists" / "partial").mkdir(parents=True, exist_ok=True)
        (state / "none").mkdir(exist_ok=True)
        ask = ["apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian"]
        mirror = subprocess.run(ask, check=True, capture_output=True, text=True).stdout.split()[0]
        key = "/usr/share/keyrings/debian-archive-keyring.gpg"
        (state / "sources.list").write_text(f"deb-src [signed-by={key}] {mirror} bookworm main\n")
        subprocess.run(["apt-get", *options, "update"], check=True, capture_output=True)
    return options


if __name__ == "__main__":
    for wanted in sys.argv[1:]:
        print(fetch_source(wanted))
