"""The environment that commands get: the user's, without keys or ways back into their session."""

import os
import re

from stepstack.workspace.secrets.values import is_secret_name

_REMOVED_NAMES = re.compile(
    r"(STEPSTACK|OPENAI|VSCODE|ELECTRON|PYTEST_XDIST_WORKER|GIT_CONFIG_(COUNT|KEY|VALUE)).*"
    r"|GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|ASKPASS)"
    r"|NVIM(_LISTEN_ADDRESS)?|TMUX(_PANE)?|DBUS_SESSION_BUS_ADDRESS|SSH_(ASKPASS|AGENT_PID)"
    r"|PYTEST_CURRENT_TEST|PYTEST_XDIST_TESTRUNUID|PYTHONPYCACHEPREFIX|CARGO_TARGET_DIR|OLDPWD"
    r"|FORCE_COLOR|CLICOLOR_FORCE|PY_COLORS"
)
_REMOTE_PASSWORD = re.compile(r"://[^\s/@]*:[^\s/]+@(?!localhost\b|127\.0\.0\.1\b|\[::1\])")
_SWITCH = re.compile(r"\d{0,5}|true|false", re.IGNORECASE)


def command_environment(api_key: str | None = None) -> dict[str, str]:
    """Return our environment variables, without credentials and those of the user's editor."""
    # We read a command's output as UTF-8, and on Windows Python would write it in a code page.
    return ({"PYTHONIOENCODING": "utf-8"} if os.name == "nt" else {}) | {
        name: value
        for name, value in os.environ.items()
        if not _REMOVED_NAMES.fullmatch(name)
        and not (is_secret_name(name) and not _SWITCH.fullmatch(value))
        and not _REMOTE_PASSWORD.search(value)
        and not (api_key and len(api_key) >= 12 and api_key in value)
    }


def prepend(env: dict[str, str], name: str, *folders: object) -> None:
    env[name] = os.pathsep.join(filter(None, [*map(str, folders), env.get(name)]))
