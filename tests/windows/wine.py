"""Runs tests with conda-forge's Windows Python under Wine: `python dev.py windows [ARGS]`."""

import hashlib
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDER = Path(os.environ.get("STEPSTACK_TEST_WINE") or ROOT / ".tools" / "wine")
PYTHON = FOLDER / "python" / "python.exe"
PACKAGES = PYTHON.parent / "Lib" / "site-packages"
DEFAULT_TESTS = ["tests/windows", "tests/cli/test_commands.py", "tests/cli/test_user_mistakes.py"]
# pip judges a dependency's platform by the machine that it runs on, so it leaves out colorama.
TEST_PACKAGES = ["colorama", "hypothesis", "pytest-timeout"]
ADVICE = (
    "This needs Wine and MinGW's linker. On Debian: "
    "apt-get install --no-install-recommends wine wine64 binutils-mingw-w64-x86-64"
)


def install_python():
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if conda is None:
        sys.exit("Windows Python comes from conda-forge. Install micromamba, and try again.")
    create = [conda, "create", "--quiet", "--yes", "--prefix", PYTHON.parent, "python=3.11"]
    subprocess.run(
        [*create, "--override-channels", "--channel", "conda-forge"],
        env=os.environ | {"CONDA_SUBDIR": "win-64", "CONDA_OVERRIDE_WIN": "10"},
        check=True,
    )


def install_packages():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    wanted = [*project["dependencies"], *TEST_PACKAGES]
    stamp = FOLDER / f"installed-{hashlib.sha256(repr(wanted).encode()).hexdigest()[:12]}"
    if not stamp.exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", "--no-compile"]
        windows = ["--platform=win_amd64", "--python-version=3.11", "--only-binary=:all:"]
        subprocess.run([*pip, *windows, "--target", PACKAGES, *wanted], check=True)
        # ruff looks for its program where a Windows pip would have put it.
        shutil.copytree(PACKAGES / "bin", PYTHON.parent / "Scripts", dirs_exist_ok=True)
        stamp.touch()
    (PACKAGES / "stepstack.pth").write_text(windows_path(ROOT / "server") + "\n", "utf-8")


def add_random_number_library():
    """Make bcryptprimitives.dll, which Rust extensions need and Wine 8 lacks."""
    library = PYTHON.parent / "bcryptprimitives.dll"
    if library.exists():
        return
    linker = shutil.which("x86_64-w64-mingw32-ld") or sys.exit(ADVICE)
    exports = FOLDER / "bcryptprimitives.def"
    exports.write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n", "utf-8")
    subprocess.run([linker, "--shared", "--entry=0", "-o", library, exports], check=True)


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def main(arguments):
    wine = shutil.which("wine") or sys.exit(ADVICE)
    if not PYTHON.exists():
        install_python()
    install_packages()
    add_random_number_library()
    environment = os.environ | {
        "WINEPREFIX": str(FOLDER / "prefix"),
        "PYTHONDONTWRITEBYTECODE": "",  # Without cached bytecode, each command takes ten seconds.
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml=",  # Or Wine offers to download .NET and a browser.
        "WINEPATH": ";".join(map(windows_path, [PYTHON.parent, PYTHON.parent / "Library" / "bin"])),
    }
    command = [wine, PYTHON, "-m", "pytest", "-p", "no:cacheprovider"]
    command += ["-o", f"testpaths={' '.join(DEFAULT_TESTS)}"]
    # Under Wine 8, Python cannot start if its output is a file, so it always gets a pipe.
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([*command, *arguments], cwd=ROOT, env=environment, **streams) as tests:
        while output := tests.stdout.read1():
            sys.stdout.buffer.write(output)
            sys.stdout.buffer.flush()
    return tests.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
