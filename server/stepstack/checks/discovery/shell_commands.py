"""Splits shell text into commands, and recognises the tool that each one starts."""

import os
import posixpath
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

_TOKEN = re.compile(
    r"""\d?>&\d|\d?>>?|<+|(?:[^\s'"\\;&|<>()`]|\\.|'[^']*+'|"(?:\\.|[^"\\])*+")++|&&|\|\||\n|\S""",
    re.DOTALL,
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_CONTROL = frozenset({"||", ";", "&", "(", ")", "`", "\n", "'", '"'})
_OPERATORS = _CONTROL | {"&&", "|", "<", "<<", ">", ">>", "1>", "2>", "2>>"}
_CHANGES_THE_SHELL = frozenset({".", "source", "set", "unset", "eval", "pushd", "ulimit", "{"})
# Programs that start the command after them.
_WRAPPERS = frozenset(
    {"npx", "pnpx", "bunx", "uvx", "env", "cross-env", "c8", "nyc", "dotenv", "time", "xvfb-run"}
    | {"uv", "poetry", "pipenv", "pdm", "hatch", "pipx", "coverage", "npm", "pnpm", "yarn"}
    | {"python", "node", "tsx", "if", "then", "do", "!"}
)
TEST_TOOLS = frozenset(
    {"pytest", "unittest", "django test", "jest", "vitest", "mocha", "node --test"}
    | {"go test", "cargo test", "ctest", "mvn"}
)
GATE_TOOLS = frozenset(
    {"ruff", "ruff format", "mypy", "pyright", "ty", "flake8", "pylint", "black", "isort"}
    | {"tsc", "vue-tsc", "eslint", "biome", "prettier", "oxlint", "standard", "xo", "jshint"}
    | {"go vet", "gofmt", "staticcheck", "golangci-lint", "cargo clippy", "cargo fmt", "shellcheck"}
)
_TOOLS = TEST_TOOLS | GATE_TOOLS | {"make", "cmake"}
_OTHER_NAMES = {
    "py.test": "pytest",
    "_mocha": "mocha",
    "mvnw": "mvn",
    "manage.py test": "django test",
    "django-admin test": "django test",
    "react-scripts test": "jest",
}


@dataclass(frozen=True)
class ShellCommand:
    text: str
    folder: str = ""
    """Where it runs: empty for the project's root, else ending with a slash."""
    env: tuple[tuple[str, str], ...] = ()
    builds: bool = False
    """It only prepares for the tests."""

    @cached_property
    def tokens(self) -> list[str]:
        """The words and operators as they were written, quotes included."""
        return _TOKEN.findall(self.text)

    @cached_property
    def words(self) -> list[str]:
        """The tokens without their quotes, and without variables that are set in front."""
        start = next((i for i, t in enumerate(self.tokens) if not _ASSIGNMENT.match(t)), 0)
        return [unquoted(token) for token in self.tokens[start:]]

    @property
    def program(self) -> str:
        return _program_name(self.words[0]) if self.words else ""

    @property
    def tool(self) -> str:
        """The test runner, gate or build tool that it starts, or else the empty string."""
        return self._recognised[0]

    @property
    def head(self) -> list[str]:
        """The tokens up to and including the tool's name."""
        return self.tokens[: self._recognised[1]]

    @property
    def arguments(self) -> list[str]:
        """The tokens after the tool's name."""
        return self.tokens[self._recognised[1] :]

    @cached_property
    def _recognised(self) -> tuple[str, int]:
        if _OPERATORS.intersection(self.tokens):
            return "", 0
        skipped = len(self.tokens) - len(self.words)
        names = [_program_name(word) for word in self.words]
        for index, name in enumerate(names if self.program in _WRAPPERS else names[:1]):
            end, rest = skipped + index + 1, self.words[index + 1 :]
            if name in ("node", "tsx") and "--test" in rest:
                return "node --test", end
            if rest and rest[0].startswith("+"):  # A toolchain, as in `cargo +stable clippy`.
                end, rest = end + 1, rest[1:]
            for spelled, last in ((" ".join([name, *rest[:1]]), end + len(rest[:1])), (name, end)):
                if (tool := _OTHER_NAMES.get(spelled, spelled)) in _TOOLS:
                    return tool, last
            if index and re.search(r"\.(py|[cm]?[jt]s)$", self.words[index]):
                break  # What follows belongs to that script.
        return "", 0


def split_chain(command: ShellCommand) -> list[ShellCommand]:
    """Return the parts of `a && b`, so that each can run although an earlier one fails.

    A command whose parts could not run in shells of their own is returned whole.
    """
    parts = list(_split(command.tokens, frozenset({"&&"})))
    if len(parts) < 2 or _CONTROL.intersection(command.tokens):
        return [command]
    found, folder, env = [], command.folder, command.env
    for tokens in parts:
        if tokens[0] in _CHANGES_THE_SHELL or all(map(_ASSIGNMENT.match, tokens)):
            return [command]
        if tokens[0] not in ("cd", "export"):
            found.append(replace(command, text=" ".join(tokens), folder=folder, env=env))
        elif len(tokens) != 2 or re.search(r"[$~*]", tokens[1]):
            return [command]
        elif tokens[0] == "export":
            name, _, value = unquoted(tokens[1]).partition("=")
            env += ((name, value),)
        elif (entered := folder_at(folder, unquoted(tokens[1]))) is None:
            return [command]
        else:
            folder = entered
    return found or [command]


def commands_in(script: str, folder: str = "") -> Iterator[ShellCommand]:
    """Yield each simple command in a script. This is for recognising tools, not for running."""
    script = re.sub(r"\$\{\{.*?\}\}", "$X", script.replace("\\\n", " "))
    script = re.sub(r"(?m)(^|\s)(#.*|\d?>[>&]?\s*\S+)", "", script)  # Comments and redirections.
    script = re.sub(r'"\$\(([^()"]*)\)"', r"(\1)", script)
    for tokens in _split(_TOKEN.findall(script), _OPERATORS):
        if tokens[0] == "cd" and len(tokens) == 2 and "$" not in tokens[1]:
            entered = folder_at(folder, unquoted(tokens[1]))
            folder = folder if entered is None else entered
        else:
            yield ShellCommand(" ".join(tokens), folder)


def folder_at(folder: str, relative: str) -> str | None:
    """Return the folder that a relative path leads to, or None if it leaves the project."""
    path = posixpath.normpath(posixpath.join(folder, relative.replace("\\", "/")))
    if path.startswith(("/", "../")) or path == ".." or ":" in path:
        return None
    return "" if path == "." else path + "/"


def without_options(tokens: list[str], flags: str, with_value: str = "") -> list[str]:
    """Return the tokens without the options that match one of two patterns."""
    kept, skip = [], False
    for token in tokens:
        name, equals, _ = unquoted(token).partition("=")
        if skip:
            skip = False
        elif with_value and re.fullmatch(with_value, name):
            skip = not equals
        elif not (flags and re.fullmatch(flags, name)):
            kept.append(token)
    return kept


def unquoted(token: str) -> str:
    return re.sub(r"""'([^']*)'|"([^"]*)["]""", lambda found: found[1] or found[2] or "", token)


def quoted(word: object) -> str:
    """Return the word as this system's shell needs it."""
    return f'"{word}"' if os.name == "nt" else shlex.quote(str(word))


def _split(tokens: list[str], separators: frozenset[str]) -> Iterator[list[str]]:
    part: list[str] = []
    for token in tokens:
        if token not in separators:
            part.append(token)
        elif part:
            yield part
            part = []
    if part:
        yield part


def _program_name(word: str) -> str:
    name = re.split(r"[/\\]", word)[-1]
    return re.sub(r"\.(exe|cmd|[cm]?js)$|(?<=.)@.*|(?<=^python)[\d.]+$", "", name)
