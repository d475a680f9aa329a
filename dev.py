"""Sets a clone up and uses it. Needs only Python 3.11 or later.

python dev.py demo           a real model does a real request
python dev.py test [ARGS]    the tests; ARGS go to pytest
python dev.py lint           ruff, mypy, import-linter, ESLint and tsc
python dev.py windows [ARGS] the command line's tests, with Windows Python under Wine
python dev.py local          adds the embedded model's packages to .venv
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
TOOLS = ROOT / ".tools"
FROM_CONDA_FORGE = {"nvim": "nvim", "hx": "helix", "code-server": "code-server"}
# The real tools that the tests of the checks run.
TOOLCHAINS = {
    "go": "go-nocgo",
    "cargo-clippy": "rust",
    "cmake": "cmake",
    "make": "make",
    "gopls": "gopls",
}
NPM_TOOLS = (
    *("typescript@5", "eslint@9", "@biomejs/biome@2", "prettier@3", "pyright@1"),
    *("jest@29", "mocha@11", "vitest@3", "@vitest/coverage-v8@3", "typescript-language-server@5"),
    "acpx@0.19",
)
FROM_DEBIAN = {"bwrap": "bubblewrap", "chromium": "chromium", "tmux": "tmux"}


def run(*command: object, **variables: str) -> None:
    status = subprocess.call([str(part) for part in command], cwd=ROOT, env=os.environ | variables)
    if status:
        sys.exit(status)


def say(text: str) -> None:
    print(f"==> {text}", file=sys.stderr, flush=True)


def install(extra: str = "", **variables: str) -> None:
    """Installs the project into .venv, again only when its dependencies may have changed."""
    stamp = VENV / f"installed-{extra or 'base'}"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    say(f"Installing Stepstack{f' with its {extra} extra' if extra else ''} into .venv")
    if not PYTHON.exists():
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    pip = (PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
    run(*pip, "--editable", f".[{extra}]" if extra else ".", **variables)
    stamp.write_text(wanted)


def install_embedded_model() -> None:
    if not (VENV / "installed-local").exists():
        say("The embedded model needs llama.cpp. Compiling it takes a few minutes, once.")
    only_the_library = (ROOT / "packaging" / "llama-cpp.cmake").as_posix()
    defines = f"LLAVA_BUILD=OFF;GGML_NATIVE=ON;CMAKE_PROJECT_llama.cpp_INCLUDE={only_the_library}"
    install("local", SKBUILD_CMAKE_DEFINE=defines)


def missing(packages: dict[str, str]) -> list[str]:
    path = os.pathsep.join([str(TOOLS / "bin"), os.environ.get("PATH", "")])
    return [name for program, name in packages.items() if not shutil.which(program, path=path)]


def install_with_apt(wanted: list[str]) -> None:
    if wanted and shutil.which("apt-get"):
        as_root = [] if os.geteuid() == 0 else ["sudo", "--non-interactive"]
        if not as_root or os.environ.get("CI") == "true":
            say(f"Installing {', '.join(wanted)} with apt-get")
            apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "--yes"]
            subprocess.call([*apt, "update"])
            subprocess.call([*apt, "install", "--no-install-recommends", "--no-remove", *wanted])


def install_editors() -> None:
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    # An editor on PATH may be too old for the tests, so they get their own.
    if conda and os.name != "nt" and not (TOOLS / "conda-meta").exists():
        say("Installing the editors from conda-forge into .tools")
        channel = ("--override-channels", "--channel", "conda-forge")
        create = (conda, "create", "--quiet", "--yes", "--prefix", str(TOOLS), *channel)
        subprocess.call([*create, *FROM_CONDA_FORGE.values(), *_linux_only("bubblewrap")])
    install_with_apt(missing(FROM_DEBIAN))
    if absent := missing(FROM_CONDA_FORGE | FROM_DEBIAN):
        say(f"Not installed, so the tests that need them are skipped: {', '.join(absent)}")


def install_checked_tools() -> None:
    """Install the compilers, linters and test runners that are missing, apart from the editors."""
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    prefix, wanted = TOOLS / "checks", missing(TOOLCHAINS)
    if conda and wanted and os.name != "nt" and not (prefix / "conda-meta").exists():
        say(f"Installing {', '.join(wanted)} from conda-forge into .tools/checks")
        channel = ("--override-channels", "--channel", "conda-forge")
        subprocess.call(
            [conda, "create", "--quiet", "--yes", "--prefix", prefix, *channel, *wanted]
        )
    stamp = TOOLS / "npm" / "installed"
    if not stamp.exists() or stamp.read_text() != " ".join(NPM_TOOLS):
        stamp.parent.mkdir(parents=True, exist_ok=True)
        (stamp.parent / "package.json").write_text("{}")
        npm("install", "--prefix", str(stamp.parent), "--no-audit", "--no-fund", *NPM_TOOLS)
        if (stamp.parent / "node_modules").exists():
            stamp.write_text(" ".join(NPM_TOOLS))


def install_language_servers() -> None:
    """Install the servers that must stay off the PATH of other tests, and rust-analyzer."""
    if not (TOOLS / "clangd").exists():
        pip = (PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check")
        subprocess.call([*pip, "--target", TOOLS / "clangd", "clangd"])
    folder = TOOLS / "typescript-7"
    if not (folder / "node_modules").exists():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "package.json").write_text("{}")
        npm("install", "--prefix", str(folder), "--no-audit", "--no-fund", "typescript@7")
    # rustup has a placeholder of this name, which only fails.
    found = filter(None, (shutil.which("rust-analyzer", path=each) for each in os.get_exec_path()))
    if all(subprocess.run([each, "--version"], capture_output=True).returncode for each in found):
        install_with_apt(["rust-web-analyzer"])


def _linux_only(package: str) -> list[str]:
    return [package] if sys.platform == "linux" else []


def npm(*arguments: str) -> None:
    program = shutil.which("npm") or shutil.which("npm", path=TOOLS / "bin")
    if program is None:
        if os.environ.get("CI") == "true":
            sys.exit("npm is missing. Install Node.js 20 or later.")
        say(f"npm is missing, so `npm {' '.join(arguments)}` is skipped")
        return
    path = os.pathsep.join([str(Path(program).parent), os.environ.get("PATH", "")])
    if not (ROOT / "node_modules").exists():
        run(program, "ci", "--no-audit", "--no-fund", PATH=path)
    run(program, *arguments, PYTHON=str(PYTHON), PATH=path)


def demo(arguments: list[str]) -> None:
    install()
    question = "from stepstack.cli.demo import needs_embedded_model as n; raise SystemExit(7 * n())"
    if subprocess.call([PYTHON, "-c", question], stderr=subprocess.DEVNULL) == 7:
        install_embedded_model()
    run(PYTHON, "-m", "stepstack", "demo", *arguments)


def test(arguments: list[str]) -> None:
    install("dev")
    install_editors()
    install_checked_tools()
    install_language_servers()
    npm("run", "package")
    # Tests start many processes, which would each compile the source where bytecode is not kept.
    run(PYTHON, "-m", "compileall", "-q", "-x", "demo_project", "server/stepstack")
    run(PYTHON, "-m", "pytest", *(arguments or ["--numprocesses=auto", "--dist=worksteal"]))


def windows(arguments: list[str]) -> None:
    install()
    run(PYTHON, "-m", "tests.windows.wine", *arguments)


def lint(_: list[str]) -> None:
    install("dev")
    run(PYTHON, "-m", "ruff", "check")
    run(PYTHON, "-m", "ruff", "format", "--check")
    run(PYTHON, "-m", "mypy")
    run(PYTHON.with_name("lint-imports"))
    npm("run", "lint")
    npm("run", "typecheck")


def main() -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("Stepstack needs Python 3.11 or later. Run this script with a newer one.")
    commands = {
        "demo": demo,
        "test": test,
        "lint": lint,
        "windows": windows,
        "local": lambda _: install_embedded_model(),
    }
    name, *arguments = sys.argv[1:] or [""]
    if name not in commands:
        sys.exit(__doc__)
    try:
        commands[name](arguments)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
