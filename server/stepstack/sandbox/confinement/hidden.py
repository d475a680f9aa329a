"""The files and folders that no confined command may read."""

import os
from pathlib import Path

from stepstack.core.settings import Settings

_CREDENTIALS = """
    .ssh .gnupg .aws .azure .kube .docker .oci .netrc .git-credentials .pypirc .npmrc .pgpass .env
    .password-store .vault-token .terraform.d .ollama .codex .claude .claude.json .gemini .mozilla
    .bash_history .zsh_history .python_history .bashrc .bash_profile .profile .zshrc .zshenv
    .cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml .huggingface
    .gradle/gradle.properties .cache/huggingface/token .cache/huggingface/stored_tokens
    .local/share/keyrings .local/share/python_keyring .local/share/uv/credentials
    Library/Keychains Library/Cookies
""".split()  # noqa: SIM905
_CREDENTIALS_IN_CONFIG = """
    gcloud gh hub glab-cli git/credentials github-copilot op rclone sops containers fish
    pypoetry/auth.toml google-chrome chromium Code
""".split()  # noqa: SIM905


def hidden_paths(settings: Settings) -> list[Path]:
    """Return the user's credential stores, Stepstack's folders and `sandbox_hide`, if there."""
    home = Path(os.path.expanduser("~"))
    config = Path(os.environ.get("XDG_CONFIG_HOME") or home / ".config")
    paths = [
        settings.folders.config,
        settings.folders.state,
        settings.folders.cache,
        *(home / name for name in _CREDENTIALS),
        *(config / name for name in _CREDENTIALS_IN_CONFIG),
        *(home / os.path.expanduser(name) for name in settings.sandbox_hide),
    ]
    return sorted({path.resolve() for path in paths if os.path.exists(path)})
