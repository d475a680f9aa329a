"""Reads the commands of a project's CI, hooks and scripts, in order to recognise its gates.

Nothing that is found here is run as it stands, except the project's own pre-commit hooks.
"""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from stepstack.checks.discovery.config_files import manifest, npm_scripts, table
from stepstack.checks.discovery.makefiles import made_by, read_makefile
from stepstack.checks.discovery.npm_scripts import expand, script_commands
from stepstack.checks.discovery.packages import Packages, folder_of
from stepstack.checks.discovery.shell_commands import ShellCommand, commands_in, folder_at
from stepstack.checks.discovery.tox_and_nox import session_commands
from stepstack.workspace.snapshot import Snapshot

_CI_FILE = re.compile(
    r"\.(github|forgejo|gitea)/workflows/[^/]+\.ya?ml|\.(gitlab-ci|travis)\.yml"
    r"|\.circleci/config\.yml|azure-pipelines\.yml"
)
_HOOK_FILES = (".husky/pre-commit", ".husky/pre-push", ".githooks/pre-commit", ".githooks/pre-push")
_GATE_NAME = re.compile(
    r"(?!.*(fix|watch|staged))(.*[:_-])?"
    r"((es)?lint|type-?check|types|tsc|check|verify|validate|vet|clippy|ci)([:_-].*)?"
)
_ACTIONS = {
    "golangci/golangci-lint-action": "golangci-lint run",
    "dominikh/staticcheck-action": "staticcheck ./...",
    "astral-sh/ruff-action": "ruff check",
    "psf/black": "black --check .",
}
_HOOKS = {
    **{name: name for name in ("flake8", "pylint", "pyright", "eslint", "shellcheck")},
    **dict.fromkeys(("ruff", "ruff-check"), "ruff check"),
    **dict.fromkeys(("go-vet", "go-vet-mod"), "go vet ./..."),
    **dict.fromkeys(("golangci-lint", "golangci-lint-full"), "golangci-lint run"),
    **dict.fromkeys(("biome-check", "biome-ci"), "biome check"),
    "ruff-format": "ruff format --check",
    "black": "black --check",
    "isort": "isort --check",
    "mypy": "mypy --ignore-missing-imports",
    "prettier": "prettier --check --ignore-unknown",
    "go-fmt": "gofmt -l",
    "clippy": "cargo clippy -- -D warnings",
    "fmt": "cargo fmt --check",
    "uv-lock": "uv lock --check",
    "poetry-lock": "poetry check --lock",
}


@dataclass(frozen=True)
class Hook:
    """One hook of a .pre-commit-config.yaml."""

    name: str
    command: ShellCommand | None
    """None for a hook that only pre-commit can install."""
    files: str = ""
    exclude: tuple[str, ...] = ()
    types: tuple[str, ...] = ()
    takes_files: bool = True


def ci_commands(tree: Snapshot) -> list[ShellCommand]:
    """Return the commands of the workflows and git hooks, before any script is expanded."""
    found: list[ShellCommand] = []
    for path in sorted(p for p in tree.paths if p.endswith("ml") and _CI_FILE.fullmatch(p)):
        for script, folder in _scripts(manifest(tree, path), "", set()):
            found += commands_in(script, folder)
    for path in (path for path in _HOOK_FILES if path in tree.paths):
        found += commands_in(tree.peek_text(path))
    return found


def script_gate_commands(packages: Packages, ci: list[ShellCommand]) -> Iterator[ShellCommand]:
    """Yield the commands behind CI, tox, nox, and scripts or targets with names such as `lint`."""
    tree = packages.tree
    commands = list(ci)
    for package in packages.all:
        folder = package.folder
        if package.system == "npm":
            for name in filter(_GATE_NAME.fullmatch, npm_scripts(tree, folder)):
                commands += script_commands(tree, folder, name)
        elif package.system == "python":
            commands += session_commands(tree, folder)
        elif package.system == "Make" and (makefile := read_makefile(tree, folder)):
            targets = filter(_GATE_NAME.fullmatch, makefile.recipes)
            commands += [ShellCommand(f"make {target}", folder) for target in targets]
    for command in commands:
        yield from _behind(command, tree, depth=2)


def pre_commit_hooks(tree: Snapshot) -> Iterator[Hook]:
    config = manifest(tree, ".pre-commit-config.yaml")
    for repository in map(table, _listed(config.get("repos"))):
        for hook in map(table, _listed(repository.get("hooks"))):
            stages = _listed(hook.get("stages"))
            if stages and not any(re.fullmatch(r"(pre-)?(commit|push)", str(s)) for s in stages):
                continue
            name, types = (
                str(hook.get("id")),
                [*_listed(hook.get("types")), *_listed(hook.get("types_or"))],
            )
            is_local = repository.get("repo") == "local"
            entry = str(hook.get("entry", "")) if is_local else _HOOKS.get(name, "")
            before, dashes, _ = entry.partition(" -- ")
            arguments = shlex.join(map(str, _listed(hook.get("args"))))
            text = (
                f"{entry} {arguments}" if not dashes or not arguments else f"{before} {arguments}"
            )
            command = ShellCommand(text.strip())
            runnable = command.tool or re.search(
                "system|script|unsupported", str(hook.get("language"))
            )
            yield Hook(
                name,
                command if entry and (runnable or not is_local) else None,
                str(hook.get("files") or config.get("files") or ""),
                tuple(str(each["exclude"]) for each in (config, hook) if each.get("exclude")),
                tuple(map(str, types)),
                str(hook.get("pass_filenames")).lower() != "false",
            )


def _behind(command: ShellCommand, tree: Snapshot, depth: int) -> Iterator[ShellCommand]:
    """Yield the simple commands that npm scripts, Makefiles and shell scripts lead to."""
    for part in expand(command, tree):
        for each in commands_in(part.text, part.folder):
            inner: list[ShellCommand] = []
            if made := made_by(each, tree):
                inner = [c for line in made[1] for c in commands_in(line, folder_of(made[0].path))]
            elif script := shell_script_of(each, tree):
                inner = list(commands_in(tree.peek_text(script), each.folder))
            yield ShellCommand(each.text, each.folder, part.env)
            for found in inner if depth else ():
                yield from _behind(found, tree, depth - 1)


def shell_script_of(command: ShellCommand, tree: Snapshot) -> str | None:
    """Return the project's shell script that the command runs."""
    through_shell = command.program in ("sh", "bash", "zsh", "dash", ".", "source")
    words = [word for word in command.words[through_shell:] if not word.startswith("-")]
    path = (folder_at(command.folder, words[0]) or "")[:-1] if words else ""
    if path not in tree.paths:
        return None
    is_shell = path.endswith((".sh", ".bash")) or re.match(r"#!.*sh\b", tree.peek_text(path))
    return path if through_shell or is_shell else None


def _scripts(node: Any, folder: str, seen: set[int]) -> Iterator[tuple[str, str]]:
    """Yield each shell script in a CI file, with the folder that it runs in."""
    if not isinstance(node, dict | list) or id(node) in seen:
        return  # YAML's aliases can repeat a node without end.
    seen.add(id(node))
    if isinstance(node, dict):
        for holder in (table(node, "defaults", "run"), node, table(node, "with")):
            if "$" not in (place := str(holder.get("working-directory", "$"))):
                folder = folder_at("", place) or ""
        if action := _ACTIONS.get(str(node.get("uses")).partition("@")[0]):
            yield action, folder
        for key in ("run", "script", "command"):
            lines = node[key] if isinstance(node.get(key), list) else [node.get(key)]
            if script := "\n".join(line for line in lines if isinstance(line, str)):
                yield script, folder
    for child in node.values() if isinstance(node, dict) else node:
        yield from _scripts(child, folder, seen)


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
