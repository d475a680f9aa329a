"""Runs one formatter in the private copy, and returns what it makes of each file."""

import os
import posixpath
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from stepstack.checks.command_output import clipped
from stepstack.checks.discovery.config_files import manifest, table
from stepstack.checks.discovery.packages import folder_of, folders_above
from stepstack.checks.discovery.programs import find_program, how_to_install, own_program
from stepstack.checks.discovery.shell_commands import quoted, unquoted
from stepstack.checks.formatting.choice import Formatter
from stepstack.checks.own_ruff import own_ruff
from stepstack.checks.tests.execution import Executor
from stepstack.core.cancel import CancelToken
from stepstack.sandbox.copy import Copy
from stepstack.sandbox.process import Result
from stepstack.workspace.snapshot import Snapshot

SECONDS = 60
FILES_AT_ONCE = 100
MOST_FAILURES = 3

_WRITE = {
    "ruff": ("format", "--no-cache", "--force-exclude"),
    "black": (),
    "prettier": ("--write", "--ignore-unknown"),
    "gofmt": ("-w",),
}
_ONLY_REPORTS = re.compile(r"--(check|diff|list-different|all|cache.*|exit-.*)?$|-[cdl]$")
_TAKES_A_VALUE = re.compile(
    r"-[lt]|--(?!no-)(.*(config|exclude|include|length|width|version|path|parser|plugin|level|edition)"
    r"|trailing-comma|end-of-line|arrow-parens|prose-wrap|quote-props)"
)


@dataclass
class FormatterRun:
    contents: dict[str, bytes] = field(default_factory=dict)
    """Each file that the formatter could read, whether or not it changed it."""
    problem: str = ""


def run_formatter(
    formatter: Formatter,
    program: str,
    tree: Snapshot,
    paths: Sequence[str],
    executor: Executor,
    cancel: CancelToken,
) -> FormatterRun:
    """Format the files. Nothing is taken from a command that fails."""
    size = 1 if formatter.program == "rustfmt" else FILES_AT_ONCE
    batches = [paths[start : start + size] for start in range(0, len(paths), size)]
    run, failures = FormatterRun(), 0
    while batches and failures < MOST_FAILURES:
        batch = batches.pop()
        with executor.sandbox.checkout(tree, cancel) as copy:
            result, contents = _format(formatter, program, tree, batch, copy, executor, cancel)
        kept = all(contents.get(path, b"").strip() or not tree.text(path).strip() for path in batch)
        if kept and not (result.status or result.timed_out):
            run.contents |= contents
        elif len(batch) > 1 and not result.timed_out:
            # One file that does not parse must not keep the others from being formatted.
            batches += [batch[: len(batch) // 2], batch[len(batch) // 2 :]]
        else:
            failures += MOST_FAILURES if result.timed_out else 1
            said = clipped(" ".join(result.output.split()), 300) or "it gave no reason"
            run.problem = (
                f"{formatter.program} failed: {'it timed out' if result.timed_out else said}"
            )
    return run


def find_formatter(formatter: Formatter, tree: Snapshot, executor: Executor) -> str | None:
    """Return the project's own version of the program, or else the nearest thing to it."""
    name, package = formatter.program, formatter.package
    is_python = formatter.gate.family == "python"
    python = executor.python_if_any(tree, package) if is_python else None
    installed = os.pathsep.join(map(str, executor.sandbox.layer_of(tree).program_folders()))
    found = shutil.which(name, path=installed) if installed else None
    if is_python:
        found = _of_pre_commit(formatter, tree) or found or (python and own_program(name, python))
    found = found or find_program(name, tree.root, package, None)
    if not found and name == "ruff":
        return own_ruff()
    return found


def not_installed(formatter: Formatter, tree: Snapshot, executor: Executor) -> str:
    fix = how_to_install(formatter.gate, executor.python_if_any(tree, formatter.package))
    return f"{formatter.program} is not installed. {fix}"


def _format(
    formatter: Formatter,
    program: str,
    tree: Snapshot,
    paths: Sequence[str],
    copy: Copy,
    executor: Executor,
    cancel: CancelToken,
) -> tuple[Result, dict[str, bytes]]:
    folder, options = formatter.gate.folder, list(_options(formatter))
    outputs = {path: copy.path / path for path in paths}
    command: Sequence[str] | str
    if formatter.program == "rustfmt":
        # Given a file's name, rustfmt would also format every module below it.
        [path] = paths
        folder, outputs[path] = folder_of(path), copy.scratch / "formatted.rs"
        if not any(option.startswith("--edition") for option in options):
            options += ["--edition", _rust_edition(tree, path)]
        words = " ".join(map(quoted, [program, *options]))
        command = f"{words} < {quoted(path.removeprefix(folder))} > {quoted(outputs[path])}"
    else:
        # A file that was moved here may have come from outside the folder.
        names = (f"./{posixpath.relpath(f'/{path}', f'/{folder}')}" for path in paths)
        command = [program, *_WRITE[formatter.program], *options, *names]
    env = {"BLACK_CACHE_DIR": str(copy.scratch / "black-cache"), **dict(formatter.gate.env)}
    result = executor.start(copy, tree, command, folder, env, SECONDS, cancel)
    regular = (path for path in paths if outputs[path].is_file() and not outputs[path].is_symlink())
    return result, {path: outputs[path].read_bytes() for path in regular}


def _options(formatter: Formatter) -> Iterator[str]:
    """Yield the project's options about style, without its files and its `--check`."""
    words = map(unquoted, formatter.gate.arguments)
    for word in words:
        is_line_length = word == "-l" and formatter.program == "black"
        if word.startswith("-") and (is_line_length or not _ONLY_REPORTS.match(word)):
            if word in _WRITE.get(formatter.program, ()):
                continue
            value = [next(words, "")] if _TAKES_A_VALUE.fullmatch(word) else []
            if formatter.program != "rustfmt" or word.startswith(("--config", "--edition")):
                yield from (word, *value)


def _of_pre_commit(formatter: Formatter, tree: Snapshot) -> str | None:
    """Return the version that the project's hook pins, if pre-commit has installed it."""
    hook, name = formatter.gate.hook, formatter.program
    repositories = manifest(tree, ".pre-commit-config.yaml").get("repos") if hook else None
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pre-commit")
    cache = Path(os.environ.get("PRE_COMMIT_HOME") or cache)
    for repository in map(table, repositories if isinstance(repositories, list) else ()):
        version = re.fullmatch(r"v?([\d.]+)", str(repository.get("rev")))
        if version and name in str(repository.get("repo")):
            for packages in ("lib/*/site-packages", "Lib/site-packages"):
                for found in cache.glob(f"repo*/py_env-*/{packages}/{name}-{version[1]}.dist-info"):
                    home = found.parents[packages.count("/") + 1]
                    return shutil.which(name, path=f"{home / 'bin'}{os.pathsep}{home / 'Scripts'}")
    return None


def _rust_edition(tree: Snapshot, path: str) -> str:
    """Return the edition that `cargo fmt` would pass on."""
    inherited = False
    for folder in folders_above(path):
        cargo = manifest(tree, folder + "Cargo.toml")
        if "package" in cargo and not inherited:
            edition = table(cargo, "package").get("edition", "2015")
            if not (inherited := isinstance(edition, dict)):
                return str(edition)
        if inherited and (edition := table(cargo, "workspace", "package").get("edition")):
            return str(edition)
    return "2021"
