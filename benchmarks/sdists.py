"""Source releases of real projects, fetched from the index that pip is configured to use.

python -m benchmarks.sdists django==5.2    # prints the unpacked folder
"""

import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

# `pip download` runs a release's build script to read its metadata, which is slow and often fails
# for old releases. This asks pip's own finder and session instead, with all of pip's settings.
_DOWNLOAD_WITHOUT_BUILDING = """
import sys
from pip._internal.commands import create_command
from pip._vendor.packaging.requirements import Requirement

wanted = Requirement(sys.argv[1])
command = create_command("download")
options, _ = command.parse_args(["--no-binary", ":all:"])
with command.main_context():
    session = command.get_default_session(options)
    finder = command._build_package_finder(options, session, ignore_requires_python=True)
    link = finder.find_best_candidate(wanted.name, wanted.specifier).best_candidate.link
    response = session.get(link.url_without_fragment, headers={"Accept-Encoding": "identity"})
    response.raise_for_status()
    with open(link.filename, "wb") as archive:
        archive.write(response.content)
"""


def cache_folder() -> Path:
    chosen = os.environ.get("STEPSTACK_BENCHMARK_CACHE")
    return Path(chosen) if chosen else user_cache_path("stepstack-benchmarks")


def fetch_sdist(requirement: str) -> Path:
    """The unpacked release that `name==version` pins. It is shared, so copy it before writing."""
    name, _, version = requirement.partition("==")
    if not name or not version:
        raise ValueError(f"Pin a release, as in django==5.2, instead of {requirement!r}.")
    folder = cache_folder() / "sdists" / f"{name.lower()}-{version}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not folder.is_dir():
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                archive = _download(requirement, Path(scratch))
                shutil.move(unpack(archive, Path(scratch, "unpacked")), folder)
    return folder


def _download(requirement: str, folder: Path) -> Path:
    ways = (
        ["-c", _DOWNLOAD_WITHOUT_BUILDING, requirement],
        # pip's internals may change; its command line will not.
        ["-m", "pip", "download", "--no-deps", "--no-binary", ":all:", requirement],
    )
    complaint = ""
    for arguments in ways:
        done = subprocess.run(
            [sys.executable, *arguments], cwd=folder, capture_output=True, text=True, check=False
        )
        if done.returncode == 0:
            return next(folder.iterdir())
        complaint = done.stderr[-1000:]
    raise RuntimeError(f"pip could not fetch the sdist of {requirement}:\n{complaint}")


def unpack(archive: Path, folder: Path) -> Path:
    if zipfile.is_zipfile(archive):
        shutil.unpack_archive(archive, folder, "zip")
    else:
        with tarfile.open(archive) as tar:
            tar.extractall(folder, filter="data")
    top = list(folder.iterdir())
    return top[0] if len(top) == 1 else folder


if __name__ == "__main__":
    for wanted in sys.argv[1:]:
        print(fetch_sdist(wanted))
