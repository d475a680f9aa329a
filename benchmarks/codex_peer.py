"""Codex CLI, a peer in the benchmarks: installed apart, with every call-out switched off.

python -m benchmarks.codex_peer    # installs it once, and prints where
"""

import os
import shutil
import subprocess
from pathlib import Path

from filelock import FileLock

from benchmarks.sdists import cache_folder

VERSION = "0.177.3"

_CONFIG = """\
model = "{model}"
model_provider = "loopback"
model_context_window = {window}
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel = {{ exporter = "none", trace_exporter = "none", metrics_exporter = "none" }}
features = {{ plugins = false, apps = false }}

[model_providers.loopback]
name = "loopback"
base_url = "{url}"
wire_api = "responses"
"""


def install() -> Path:
    """Return its program."""
    folder = cache_folder() / f"codex-{VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    program = folder / "node_modules/.bin/codex"
    with FileLock(f"{folder}.lock"):
        if not program.exists():
            npm = [shutil.which("npm") or "npm", "install", "--no-audit", "--no-fund"]
            subprocess.run([*npm, "--prefix", folder, f"@openai/codex@{VERSION}"], check=True)
    return program


def prepare(home: Path, url: str, model: str, window: int) -> tuple[list[str], dict[str, str]]:
    """Return the command, to which a request is added, and an environment without any key."""
    (home / ".codex").mkdir(exist_ok=True)
    (home / ".codex/config.toml").write_text(_CONFIG.format(model=model, window=window, url=url))
    command = [str(install()), "exec", "--skip-git-repo-check", "--sandbox", "workspace-write"]
    return command, {"HOME": str(home), "PATH": os.environ["PATH"]}


if __name__ == "__main__":
    print(install())
