"""Expands the scripts of a package.json into the commands that they run."""

import fnmatch
import re
from collections.abc import Iterator
from dataclasses import replace

from stepstack.checks.discovery.config_files import manifest, npm_scripts
from stepstack.checks.discovery.shell_commands import ShellCommand, split_chain
from stepstack.workspace.snapshot import Snapshot

_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_QUIET = ("-s", "--silent", "--if-present", "-q")
_OTHER_PACKAGES = re.compile(
    r"-(r|w|ws|F|C)$|--(recursive|workspaces?|filter|prefix|cwd|dir)\b|workspaces?$|recursive$"
)
_TEST_SCRIPT = re.compile(r"(tests?|unit|spec|jest|vitest|mocha)([:_-].*)?|.*[:_-]tests?")
_NOT_UNATTENDED = re.compile(r"watch|e2e|debug|\bui\b|update|browser|bench|\bdev\b|fix|manual")
_SAME_TESTS_AGAIN = re.compile(r"cov|\bci\b|\ball\b")
_MOST_NESTED = 8
_MOST_COMMANDS = 100


def test_script_names(tree: Snapshot, folder: str) -> list[str]:
    """Return `test`, or else the scripts such as `test:unit` that run tests unattended."""
    scripts = npm_scripts(tree, folder)
    if scripts.get("test") and not re.search(r"no tests?\b", scripts["test"], re.IGNORECASE):
        return ["test"]
    names = [name for name in scripts if name != "test" and is_test_script(name)]
    return [name for name in names if not _SAME_TESTS_AGAIN.search(name)] or names[:1]


def is_test_script(name: str) -> bool:
    return bool(_TEST_SCRIPT.fullmatch(name)) and not _NOT_UNATTENDED.search(name)


def script_commands(tree: Snapshot, folder: str, name: str) -> list[ShellCommand]:
    return expand(ShellCommand(f"npm run {name}", folder), tree)


def expand(command: ShellCommand, tree: Snapshot) -> list[ShellCommand]:
    """Return the simple commands behind a chain, with calls of npm scripts replaced by theirs."""
    found: list[ShellCommand] = []
    for each in _expand(command, tree, ()):
        found.append(each)
        if len(found) > _MOST_COMMANDS:
            return [command]
    return found


def scripts_called(command: ShellCommand, scripts: dict[str, str]) -> tuple[list[str], list[str]]:
    """Return the names of the package's scripts that a command calls, and their arguments."""
    words = [word for word in command.words[1:] if word not in _QUIET]
    if len(command.words) != len(command.tokens) or {"|", ">", ";", "||"} & set(command.tokens):
        return [], []
    if command.program in ("npm-run-all", "run-s", "run-p"):
        patterns = [word for word in words if not word.startswith("-")]
        if all(fnmatch.filter(scripts, pattern) for pattern in patterns):
            return [name for each in patterns for name in fnmatch.filter(scripts, each)], []
    if command.program not in _MANAGERS or not words or runs_other_packages(command):
        return [], []
    if words[0] in ("run", "run-script"):
        words = words[1:]
    elif command.program in ("npm", "bun") and [command.program, words[0]] != ["npm", "test"]:
        return [], []
    if not words or words[0] not in scripts:
        return [], []
    rest = command.tokens[command.words.index(words[0], 1) + 1 :]
    if "--" in rest:
        return words[:1], rest[rest.index("--") + 1 :]
    return words[:1], [] if command.program == "npm" else rest


def runs_other_packages(command: ShellCommand) -> bool:
    """Return whether the command only hands the work on to a workspace's packages."""
    words = command.words[: command.words.index("--")] if "--" in command.words else command.words
    if {"turbo", "lerna", "nx", "wsrun", "rush"}.intersection(words[:3]):
        return True
    return command.program in _MANAGERS and any(map(_OTHER_PACKAGES.match, words[1:]))


def _expand(
    command: ShellCommand, tree: Snapshot, calling: tuple[str, ...]
) -> Iterator[ShellCommand]:
    for part in split_chain(command):
        scripts = npm_scripts(tree, part.folder)
        names, arguments = scripts_called(part, scripts)
        if not names or len(calling) > _MOST_NESTED or set(names) & set(calling):
            yield part
            continue
        package = manifest(tree, part.folder + "package.json")
        about = tuple(
            (f"npm_package_{k}", str(package[k])) for k in ("name", "version") if k in package
        )
        for name in names:
            for each in (each for each in (f"pre{name}", name, f"post{name}") if scripts.get(each)):
                text = " ".join([scripts[each], *(arguments if each == name else ())])
                env = (*part.env, *about, ("npm_lifecycle_event", each))
                yield from _expand(replace(part, text=text, env=env), tree, (*calling, name))
