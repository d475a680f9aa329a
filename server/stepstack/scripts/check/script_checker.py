"""Checks a script's files, options and names against the repository."""

import functools
import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from stepstack.core.findings import Finding
from stepstack.scripts.check.command_line import CommandLineCheck
from stepstack.scripts.check.launchers import Launch, launch_of
from stepstack.scripts.check.python import PythonCheck
from stepstack.scripts.check.shell_commands import ShellCommand, commands_in, locate
from stepstack.scripts.check.shell_words import Word
from stepstack.scripts.check.suggestions import did_you_mean, nearest
from stepstack.scripts.entrypoints import catalog
from stepstack.scripts.entrypoints.interface import Interface
from stepstack.scripts.entrypoints.project_sources import Sources
from stepstack.scripts.entrypoints.reader import read_interface
from stepstack.workspace.snapshot import Snapshot

_SHELL_SHEBANG = re.compile(r"#!.*\b(?:ba|da|z|k)?sh\b")
_PYTHON_SHEBANG = re.compile(r"#!.*\bpython")
_EXAMPLE_PATH = re.compile(r"path[/_]to|\b(?:your|my)[_-]?[a-z]|^(?:script|foo|xxx)\.", re.I)
_MAKES_ANY_FILE = re.compile(r"git|tar|unzip|7z|rsync|cp|mv|ln|make|cmake|svn|gsutil|aws|protoc")
_NPM_BUILT_IN = ("env", "start", "restart")


@dataclass(frozen=True)
class ProjectCall:
    """A command that runs something of the project's."""

    arguments: Sequence[Word]
    interface: Interface | None = None


@dataclass
class Inspection:
    """What checking one script found out."""

    findings: list[Finding] = field(default_factory=list)
    commands: list[ShellCommand] = field(default_factory=list)
    calls: list[ProjectCall] = field(default_factory=list)
    imports_project: bool = False


def is_shell_script(path: str, text: str) -> bool:
    return path.endswith((".sh", ".bash", ".sbatch", ".slurm")) or bool(_SHELL_SHEBANG.match(text))


def is_python_script(path: str, text: str) -> bool:
    return path.endswith(".py") or bool(_PYTHON_SHEBANG.match(text))


def check_script(tree: Snapshot, path: str, text: str) -> list[Finding]:
    """Return the findings for a script.

    `path` says where the script lives and, with a shebang, whether it is Python or shell.
    """
    return ScriptChecker(Sources(tree)).inspect(path, text).findings


class ScriptChecker:
    """Checks scripts against one tree, and caches the command lines that it has read."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._read = functools.cache(functools.partial(read_interface, sources))
        self._console = catalog.console_commands(sources)

    def inspect(self, path: str, text: str) -> Inspection:
        seen = Inspection()
        # Nesting too deep to walk is left unchecked, like anything else that cannot be known.
        with suppress(RecursionError):
            if is_python_script(path, text):
                self._python(seen, Word(text, 1, 1), posixpath.dirname(path), path)
            else:
                for command in commands_in(self._sources, path, text):
                    self._command(seen, command)
                    seen.commands.append(command)
        named = (replace(each, path=path, source="script") for each in seen.findings)
        seen.findings = sorted(dict.fromkeys(named), key=lambda each: (each.line, each.column))
        return seen

    def _python(self, seen: Inspection, code: Word, folder: str, path: str = "") -> None:
        check = PythonCheck(self._sources, self._sources.roots(folder), path)
        for finding in check.check(code.text):
            if path or finding.code != "syntax-error":
                seen.findings.append(replace(finding, line=finding.line + code.line - 1))
        seen.imports_project |= check.uses_project

    def _command(self, seen: Inspection, command: ShellCommand) -> None:
        launch = launch_of(command.words, list(self._console))
        if launch is None:
            return
        if launch.kind == "code":
            code = launch.target if launch.target.text else command.document
            if code and code.known and command.folders:
                self._python(seen, code, command.folders[0])
        elif launch.kind == "module":
            self._module(seen, command, launch)
        elif launch.kind == "command":
            self._named(seen, command, launch)
        else:
            self._file(seen, command, launch)

    def _file(self, seen: Inspection, command: ShellCommand, launch: Launch) -> None:
        sources, target = self._sources, launch.target
        places = locate(sources, command.folders, target.text)
        paths = [path for path in places if sources.exists(path)]
        if not paths:
            if places and target.text.endswith((".py", ".sh")):
                self._missing(seen, command, target, places[0])
            return
        interfaces: list[Interface | None] = []
        for path in paths:
            path = posixpath.join(path, "__main__.py") if path in sources.folders else path
            readable = launch.kind == "file" and is_python_script(path, sources.text(path))
            roots = sources.roots(posixpath.dirname(path))
            interfaces.append(self._read(path, roots) if readable else None)
        self._arguments(seen, command, launch, interfaces)

    def _module(self, seen: Inspection, command: ShellCommand, launch: Launch) -> None:
        sources, name = self._sources, launch.target.text
        roots = tuple(dict.fromkeys((*command.folders[::-1], *sources.roots(""))))
        if not launch.target.known or name.startswith("."):
            return
        stem = sources.find(name, roots)
        path = stem and (sources.file_of(f"{stem}/__main__") or sources.file_of(stem))
        if path and not path.endswith("/__init__.py"):
            self._arguments(seen, command, launch, [self._read(path, roots)])
            return
        top = sources.find(name.partition(".")[0], roots)
        if top and sources.file_of(top) and command.folders and not _may_be_made(seen, name):
            runnable = (each.command for each in catalog.entry_points(sources))
            modules = [each.split()[-1] for each in runnable if each.startswith("python -m ")]
            problem = (
                "is a package with no __main__.py" if stem else "is not a module of the project"
            )
            message = f"{name} {problem}.{did_you_mean(name, modules)}"
            seen.findings.append(launch.target.finding("missing-file", message))

    def _named(self, seen: Inspection, command: ShellCommand, launch: Launch) -> None:
        name = posixpath.basename(launch.target.text)
        if entry := self._console.get(name):
            interface = self._read(entry.path, self._sources.roots(""), entry.function)
            self._arguments(seen, command, launch, [interface])
        elif name in ("make", "npm", "pnpm", "yarn"):
            self._task(seen, command, name, launch.arguments)
        elif name == "cd" and launch.arguments and launch.arguments[0].text != "-":
            target = launch.arguments[0]
            places = locate(self._sources, command.folders, target.text)
            if places and self._is_missing(seen, command, target.text):
                hint = did_you_mean(target.text, self._sources.folders)
                message = f"The project has no folder {target.text}.{hint}"
                seen.findings.append(target.finding("missing-file", message, "warning"))
        elif name.startswith("--"):
            message = f"{name} starts a new command. End the line before it with a backslash."
            seen.findings.append(launch.target.finding("unknown-option", message, "warning"))

    def _task(
        self, seen: Inspection, command: ShellCommand, runner: str, words: Sequence[Word]
    ) -> None:
        sources = self._sources
        if runner == "make":
            words = [word for word in words if not re.match(r"\w+=|-j\d*$|\d+$|-[sBk]$", word.text)]
        elif words and words[0].text in ("run", "run-script"):
            flags = {word.text.partition("=")[0] for word in words}
            elsewhere = flags & {"-w", "--workspace", "--workspaces", "--prefix", "--if-present"}
            words = [] if elsewhere else words[1:2]
        else:
            return
        files = catalog.MAKEFILES if runner == "make" else ("package.json",)
        paths = [path for name in files for path in locate(sources, command.folders, name)]
        read = catalog.make_targets if runner == "make" else catalog.npm_scripts
        tasks = [read(sources.text(path)) for path in paths if path in sources.tree.paths]
        if not tasks:
            return
        seen.calls.append(ProjectCall(words))
        if runner == "yarn" or any(word.text.startswith("-") for word in words):
            return
        names = [name for each in tasks for name in each.summaries]
        for word in words if all(each.complete for each in tasks) else ():
            # make has rules of its own for a name that a file begins with.
            implied = word.text in _NPM_BUILT_IN or any(
                runner == "make"
                and posixpath.splitext(path)[0].endswith(word.text.partition(".")[0])
                for path in sources.tree.paths
                if path.endswith((".c", ".cc", ".cpp", ".sh", word.text))
            )
            if word.known and word.text not in names and not implied:
                kind = "target" if runner == "make" else "script"
                hint = did_you_mean(word.text, names, f"{kind}s")
                message = f"{files[-1]} has no {kind} {word.text}.{hint}"
                seen.findings.append(word.finding("unknown-name", message))

    def _arguments(
        self,
        seen: Inspection,
        command: ShellCommand,
        launch: Launch,
        candidates: list[Interface | None],
    ) -> None:
        """Check a program's arguments. Of several possible programs, take the best fit."""
        program = posixpath.basename(launch.target.text)
        is_missing = functools.partial(self._is_missing, seen, command)
        readings = []
        for interface in candidates:
            found = []
            if interface:
                reading = CommandLineCheck(interface, program, launch.target, is_missing)
                found = reading.read(launch.arguments)
            if launch.adds_arguments:
                found = [
                    each for each in found if not re.search(r"needs --local.rank\.$", each.message)
                ]
            readings.append((found, interface))
        found, interface = min(readings, key=lambda reading: len(reading[0]))
        seen.findings += found
        seen.calls.append(ProjectCall(launch.arguments, interface))

    def _is_missing(self, seen: Inspection, command: ShellCommand, text: str) -> bool:
        places = locate(self._sources, command.folders, text)
        absent = bool(places) and not any(map(self._sources.exists, places))
        return absent and not _may_be_made(seen, text)

    def _missing(self, seen: Inspection, command: ShellCommand, target: Word, path: str) -> None:
        if _may_be_made(seen, path):
            return
        suffix = posixpath.splitext(path)[1]
        others = [each for each in self._sources.tree.paths if each.endswith(suffix)]
        name = posixpath.basename(path)
        same_name = sorted((each for each in others if f"/{each}".endswith(f"/{name}")), key=len)
        close = same_name[0] if same_name else nearest(path, others)
        message = f"{path} does not exist." + (f" Did you mean {close}?" if close else "")
        is_sourced = command.words[0].text in ("source", ".")
        # Under a condition, a script may use what a separate installation step fetches.
        is_optional = command.guarded and posixpath.dirname(path) not in self._sources.folders
        is_uncertain = _EXAMPLE_PATH.search(target.text) or is_sourced or is_optional
        seen.findings.append(
            target.finding("missing-file", message, "warning" if is_uncertain else "error")
        )


def _may_be_made(seen: Inspection, path: str) -> bool:
    """Tell whether an earlier command may create the path: it names it, or unpacks or copies."""
    name = posixpath.basename(path.rstrip("/"))
    return any(
        _MAKES_ANY_FILE.fullmatch(command.words[0].text)
        or any(name in word.text for word in (*command.words[2:], *command.redirects))
        or (
            command.words[0].text in ("mkdir", "wget", "touch", "tee")
            and name in str(command.words)
        )
        for command in seen.commands
    )
