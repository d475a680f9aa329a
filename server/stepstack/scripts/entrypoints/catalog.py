"""Lists a project's console commands, runnable files, make targets and npm scripts."""

import json
import posixpath
import re
import tomllib
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from stepstack.scripts.entrypoints.interface import Interface
from stepstack.scripts.entrypoints.project_sources import Sources
from stepstack.scripts.entrypoints.reader import read_interface

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_DECLARED = re.compile(r"(?:^|[\"'\s])([\w.-]+)\s*=\s*([\w.]+):([\w.]+)")
_SETUP_SCRIPTS = re.compile(r"\bscripts\s*=\s*\[([^\]]*)\]")
_RUNNABLE = re.compile(r"__name__\s*==\s*.__main__|^\w.*(?:parse_args|Fire|\.run)\(", re.MULTILINE)
_NOT_FOR_USERS = re.compile(r"(^|/)(tests?/|test_|conftest|setup\.py|node_modules/|\.)|_test\.py")
_RULE = re.compile(r"^([^\s:#=][^:#=\n]*?)\s*::?(?![:=])([^\n]*)((?:\n\t[^\n]*)*)", re.MULTILINE)


@dataclass(frozen=True)
class EntryPoint:
    command: str
    """As it is typed in the project's root."""
    kind: Literal["console", "python", "shell", "task"]
    path: str
    function: str = ""
    summary: str = ""

    def interface(self, sources: Sources) -> Interface | None:
        if self.kind not in ("console", "python"):
            return None
        as_file = self.kind == "python" and " -m " not in self.command
        roots = sources.roots(posixpath.dirname(self.path) if as_file else "")
        return read_interface(sources, self.path, roots, self.function)


@dataclass(frozen=True)
class TaskList:
    """The targets of a Makefile or the scripts of a package.json."""

    summaries: dict[str, str]
    complete: bool
    """There are surely no others."""


def entry_points(sources: Sources) -> list[EntryPoint]:
    found = list(console_commands(sources).values())
    for path in sorted(sources.tree.paths):
        if _NOT_FOR_USERS.search(path) or not sources.tree.visible(path):
            continue
        if path.endswith((".sh", ".bash")):
            found.append(EntryPoint(f"bash {path}", "shell", path))
        elif path.endswith("/__main__.py") or (
            path.endswith(".py") and _RUNNABLE.search(sources.text(path))
        ):
            found.append(EntryPoint(_python_command(sources, path), "python", path))
    makefile = next((name for name in MAKEFILES if name in sources.tree.paths), "Makefile")
    for runner, path, tasks in (
        ("make", makefile, make_targets(sources.text(makefile))),
        ("npm run", "package.json", npm_scripts(sources.text("package.json"))),
    ):
        for name, summary in tasks.summaries.items():
            found.append(EntryPoint(f"{runner} {name}", "task", path, summary=summary))
    return found


def console_commands(sources: Sources) -> dict[str, EntryPoint]:
    declared = {
        name: (module, function)
        for path in ("setup.py", "setup.cfg")
        for name, module, function in _DECLARED.findall(sources.text(path))
    }
    with suppress(tomllib.TOMLDecodeError):
        project = tomllib.loads(sources.text("pyproject.toml"))
        for keys in ("project scripts", "project gui-scripts", "tool poetry scripts"):
            for name, target in _table(project, keys.split()).items():
                module, _, function = str(target).partition(" [")[0].partition(":")
                declared[name] = (module.strip(), function.strip())
    found = {}
    for listed in _SETUP_SCRIPTS.findall(sources.text("setup.py")):
        for path in re.findall(r"[\w./-]+", listed):
            if path in sources.tree.paths:
                name = posixpath.basename(path)
                found[name] = EntryPoint(name, "console", path)
    for name, (module, function) in declared.items():
        stem = sources.find(module, sources.roots(""))
        if stem and function and (path := sources.file_of(stem)):
            found[name] = EntryPoint(name, "console", path, function)
    return found


def make_targets(text: str) -> TaskList:
    text = text.replace("\\\n", " ")
    summaries = {}
    complete = not re.search(r"^\s*[-s]?include\b|\$\(eval|^\.DEFAULT\b", text, re.MULTILINE)
    for names, rest, recipe in _RULE.findall(text):
        complete &= not re.search(r"[%$]", names)
        for name in names.split():
            if re.fullmatch(r"\w[\w./-]*", name):
                summaries[name] = " ".join((rest.partition("##")[2] or recipe).split())
    return TaskList(summaries, complete and bool(summaries))


def npm_scripts(text: str) -> TaskList:
    try:
        scripts = _table(json.loads(text), ["scripts"])
    except ValueError:
        return TaskList({}, complete=False)
    return TaskList({name: str(command) for name, command in scripts.items()}, complete=True)


def module_name(sources: Sources, path: str) -> str:
    parts = path.removesuffix(".py").split("/")
    if len(parts) > 1 and parts[0] in sources.roots("") and not sources.file_of(parts[0]):
        del parts[0]
    return ".".join(part for part in parts if part not in ("__init__", "__main__"))


def _python_command(sources: Sources, path: str) -> str:
    """Return the command that runs a file: `python -m` in a package, for its imports' sake."""
    name = module_name(sources, path)
    top = sources.find(name.partition(".")[0], sources.roots(""))
    in_package = top is not None and f"{top}/__init__.py" in sources.tree.paths
    if (in_package or path.endswith("/__main__.py")) and re.fullmatch(r"[\w.]+", name):
        return f"python -m {name}"
    return f"python {path}"


def _table(data: Any, keys: list[str]) -> dict[str, Any]:
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}
