"""Recognises package managers in a command, and keeps their writes out of the user's folders."""

import os
import re
from collections.abc import Collection
from pathlib import Path

from stepstack.sandbox.commands.shell import ParsedCommand
from stepstack.sandbox.packages.layer import Ecosystem
from stepstack.workspace.disk.reading import read_bytes

OFFLINE = {"PIP_NO_INDEX": "1", "UV_OFFLINE": "1", "npm_config_offline": "true"}
"""Without a sandbox, these stop a script from installing into the user's environment unasked."""

_PROGRAMS: dict[Ecosystem, tuple[str, ...]] = {
    "python": ("pip", "uv", "uvx", "poetry", "pdm", "pipenv", "python", "py", "pytest"),
    "node": ("npm", "npx", "pnpm", "pnpx", "yarn", "bun", "node"),
    "cargo": ("cargo",),
    "go": ("go",),
}
_INSTALL_NOTHING = re.compile(
    r"cd|ls|cat|echo|printf|head|tail|grep|sed|awk|sort|tee|wc|mkdir|mv|cp|rm|touch|true|test|set"
    r"|export|source|curl|wget|git|tar|unzip|"
)
_MANIFESTS: dict[Ecosystem, str] = {"node": "package.json", "cargo": "Cargo.toml", "go": "go.mod"}
_INSTALLS = re.compile(
    r"(uv )?pip (un)?install|uv (add|remove|sync|pip sync)|poetry (add|remove|install|update|sync)"
    r"|(npm|pnpm|yarn) (install|i|ci|add|update|uninstall|remove)"
)
_CACHES = (
    *("XDG_CACHE_HOME", "PIP_CACHE_DIR", "UV_CACHE_DIR", "UV_TOOL_DIR", "UV_TOOL_BIN_DIR"),
    *("POETRY_CACHE_DIR", "POETRY_DATA_DIR", "COREPACK_HOME", "YARN_CACHE_FOLDER", "GOPATH"),
    *("npm_config_cache", "npm_config_prefix", "npm_config_devdir", "XDG_STATE_HOME", "PNPM_HOME"),
)
_NPM_CREDENTIAL = re.compile(rb"(?i)_auth|_password|token|key|\$\{|://[^/\s]*@")


def installs_packages(command: ParsedCommand) -> bool:
    """Check whether a command plainly changes the installed Python or Node packages."""
    bare = (" ".join(w for w in call if not w.startswith("-")) for call in command.programs())
    return any((found := _INSTALLS.match(text)) and text[found.end() :][:1] in " " for text in bare)


def ecosystems_of(command: ParsedCommand, paths: Collection[str]) -> set[Ecosystem]:
    """Return the ecosystems in which a command may install. A script may use any here."""
    names = {call[0] for call in command.programs()}
    found = {ecosystem for ecosystem, known in _PROGRAMS.items() if names.intersection(known)}
    unknown = names.difference(*_PROGRAMS.values())
    if not all(map(_INSTALL_NOTHING.fullmatch, unknown)):
        files = {path.rpartition("/")[2] for path in paths}
        found |= {"python", *(e for e, manifest in _MANIFESTS.items() if manifest in files)}
    return found


def installer_variables(caches: Path, root: Path) -> dict[str, str]:
    """Return the variables that send the installers' downloads and global installs to `caches`."""
    return {name: str(caches / "installers" / name.lower()) for name in _CACHES} | {
        "UV_NO_SYNC": "0",
        "PYTHONDONTWRITEBYTECODE": "1",
        "npm_config_userconfig": str(_npm_settings(caches, root)),
        # A hard link would let a later write to an installed file change the cache too.
        "UV_LINK_MODE": "copy",
        **dict.fromkeys(("POETRY_VIRTUALENVS_CREATE", "POETRY_KEYRING_ENABLED"), "false"),
    }


def _npm_settings(caches: Path, root: Path) -> Path:
    """Write the user's and the project's `.npmrc`, which commands cannot see, less secrets."""
    user = os.environ.get("npm_config_userconfig") or os.path.expanduser("~/.npmrc")  # noqa: SIM112
    text = b"\n".join(read_bytes(file) or b"" for file in (user, root / ".npmrc"))
    file = caches / "npmrc"
    file.unlink(missing_ok=True)  # A command may have put a link there.
    file.write_bytes(
        b"\n".join(row for row in text.splitlines() if not _NPM_CREDENTIAL.search(row))
    )
    return file
