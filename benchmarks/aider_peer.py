"""Aider, the peer in the benchmarks: in its own environment, with every call-out switched off.

python -m benchmarks.aider_peer    # installs it once, and prints where
"""

import json
import os
import subprocess
import sys
import venv
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from benchmarks.sdists import cache_folder

VERSION = "0.86.2"

_OFFLINE_FLAGS = (
    "--no-check-update",
    "--analytics-disable",
    "--no-detect-urls",
    "--disable-playwright",
    "--no-show-release-notes",
    "--no-show-model-warnings",
)
_UNATTENDED_FLAGS = (
    "--yes-always",
    "--no-pretty",
    "--no-fancy-input",
    "--no-gitignore",
    "--no-auto-commits",
    "--no-suggest-shell-commands",
)
# Nothing else is inherited, so the developer's keys and Aider settings stay out.
_INHERITED = ("PATH", "LANG", "LC_ALL", "SYSTEMROOT", "TEMP", "TMP", "TMPDIR")


@dataclass(frozen=True)
class Aider:
    """Run `[*command, "--message", request, *files]` in a git repository, with `env`."""

    command: list[str]
    env: dict[str, str]


def install() -> Path:
    """The folder of its environment."""
    folder = cache_folder() / f"aider-{VERSION}"
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / "installed").exists():
            if sys.version_info >= (3, 13):
                raise SystemExit(f"Aider {VERSION} needs Python 3.12 or older. Run this with one.")
            venv.create(folder, clear=True, with_pip=True)
            pip = [_program(folder, "python"), "-m", "pip", "install", "--quiet"]
            subprocess.run([*pip, f"aider-chat=={VERSION}"], check=True)
            (folder / "installed").touch()
    return folder


def prepare(home: Path, url: str, model: str, window: int, reply_tokens: int = 1500) -> Aider:
    """Aider for the model at `url`, keeping its settings and histories in `home`."""
    folder = install()
    name = f"openai/{model}"
    facts = {
        "max_input_tokens": window,
        "max_output_tokens": reply_tokens,
        "max_tokens": reply_tokens,
        "input_cost_per_token": 0,
        "output_cost_per_token": 0,
        "litellm_provider": "openai",
        "mode": "chat",
    }
    # Aider downloads this list when it is a day old or lacks the model.
    metadata = home / ".aider" / "caches" / "model_prices_and_context_window.json"
    metadata.parent.mkdir(parents=True, exist_ok=True)
    metadata.write_text(json.dumps({name: facts, model: facts}))
    settings = home / "model-settings.yml"
    limits = {"name": "aider/extra_params", "extra_params": {"max_tokens": reply_tokens}}
    settings.write_text(json.dumps([limits]))
    options = {
        "--model": name,
        "--model-metadata-file": metadata,
        "--model-settings-file": settings,
        "--chat-history-file": home / "chat.md",
        "--input-history-file": home / "input.txt",
    }
    env = {key: os.environ[key] for key in _INHERITED if key in os.environ} | {
        "HOME": str(home),
        "USERPROFILE": str(home),
        "BROWSER": "true",
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "TIKTOKEN_CACHE_DIR": str(next(folder.rglob("litellm/litellm_core_utils/tokenizers"))),
        "OPENAI_API_BASE": url,
        "OPENAI_API_KEY": "unused",
    }
    flags = [f"{option}={value}" for option, value in options.items()]
    return Aider([_program(folder, "aider"), *flags, *_OFFLINE_FLAGS, *_UNATTENDED_FLAGS], env)


def commit_all(project: Path) -> None:
    """Makes the folder a git repository, since Aider sees only files that git tracks."""
    git = ["git", "-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid"]
    git += ["-c", "gc.auto=0", "-c", "commit.gpgsign=false"]
    for arguments in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "Start", "--no-verify"]):
        subprocess.run([*git, *arguments], cwd=project, check=True, capture_output=True)


def _program(folder: Path, name: str) -> str:
    return str(folder / ("Scripts" if os.name == "nt" else "bin") / name)


if __name__ == "__main__":
    print(install())
