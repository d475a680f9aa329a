"""Checks a script's files, options and names against the repository."""

import functools
import posixpath
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from stepstack.core.errors import UsageError
from stepstack.core.findings import Finding, Severity
from stepstack.core.text import decode, is_binary, printable, with_lf
from stepstack.scripts.check.command_line import CommandLineCheck
from stepstack.scripts.check.hydra_overrides import check_overrides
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
# A CR at the end of a comment does no harm, and one inside a line may be meant.
_CR_LINE_END = re.compile(r"(?m)^(?:\A#!|(?![ \t]*#)).*\r$|\A[^\r\n]*+\r[^\n]*+\Z")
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
    _makes_any_file: bool = False
    _words_for_files: str = ""

    def add_command(self, command: ShellCommand) -> None:
        self.commands.append(command)
        program = command.words[0].text
        self._makes_any_file |= bool(_MAKES_ANY_FILE.fullmatch(program))
        first = 1 if program in ("mkdir", "wget", "touch", "tee") else 2
        words = (*command.words[first:], *command.redirects)
        self._words_for_files += "".join(f"{word.text}\n" for word in words)

    def may_have_made(self, path: str) -> bool:
        """Tell whether a command so far names the path, or unpacks or copies unknown files."""
        name = posixpath.basename(path.rstrip("/"))
        return self._makes_any_file or (bool(name) and name in self._words_for_files)


def is_shell_script(path: str, text: str) -> bool:
    return path.endswith((".sh", ".bash", ".sbatch", ".slurm")) or bool(_SHELL_SHEBANG.match(text))


def is_python_script(path: str, text: str) -> bool:
    return path.endswith(".py") or bool(_PYTHON_SHEBANG.match(text))


def check_named_script(tree: Snapshot, path: str) -> list[Finding]:
    """Read and check the script that a user named, which may be outside the project."""
    file = (tree.root / path).resolve()
    inside = file.is_relative_to(tree.root)
    name = file.relative_to(tree.root).as_posix() if inside else file.name
    try:
        data = (tree.read(name) if inside else None) or file.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Name a script.") from error
    if is_binary(data):
        raise UsageError(f"{path} is not text. Name a shell or Python script.")
    return check_script_file(tree, name, data)


def check_script_file(tree: Snapshot, path: str, data: bytes) -> list[Finding]:
    """Return the findings for a script as it is saved, with its line ends and byte order mark."""
    decoded = decode(data, path)
    return check_script(tree, path, "\ufeff" * bool(decoded.bom) + decoded.text)


def check_script(tree: Snapshot, path: str, text: str) -> list[Finding]:
    """Return the findings for a script.

    `path` says where the script lives and, with a shebang, whether it is Python or shell. `text`
    should have the file's own line ends and byte order mark, since a shell trips over both.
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
        clean = printable(with_lf(text.removeprefix("\ufeff")))
        try:
            if is_python_script(path, clean):
                self._python(seen, Word(clean, 1, 1), posixpath.dirname(path), path)
            else:
                seen.findings += _format_findings(text)
                self._shell(seen, path, clean)
        except RecursionError:
            seen.findings.append(_partly_checked(0, "it is nested too deeply"))
        named = (replace(each, path=path, source="script") for each in seen.findings)
        seen.findings = sorted(dict.fromkeys(named), key=lambda each: (each.line, each.column))
        return seen

    def _shell(self, seen: Inspection, path: str, text: str) -> None:
        commands, why_cut = commands_in(self._sources, path, text)
        for command in commands:
            self._command(seen, command)
            seen.add_command(command)
        if why_cut:
            line = commands[-1].words[0].line if commands else 0
            seen.findings.append(_partly_checked(line, why_cut))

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
        if top and sources.file_of(top) and command.folders and not seen.may_have_made(name):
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
            if interface and interface.style == "hydra":
                found = list(check_overrides(interface, program, launch.arguments))
            elif interface:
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
        return absent and not seen.may_have_made(text)

    def _missing(self, seen: Inspection, command: ShellCommand, target: Word, path: str) -> None:
        if seen.may_have_made(path):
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


def _partly_checked(line: int, reason: str) -> Finding:
    message = f"The rest of the script was not checked, because {reason}."
    return Finding("", line, "not-checked", message, "warning")


def _format_findings(text: str) -> Iterator[Finding]:
    """Report a byte order mark or CR line ends, which a shell takes for parts of commands."""
    # Git checks scripts out with CRLF on Windows, where that need not be how they are shipped.
    severity: Severity = "warning" if sys.platform == "win32" else "error"
    if text.startswith("\ufeff"):
        message = "A shell cannot read the byte order mark. Save the script as UTF-8 without one."
        yield Finding("", 1, "file-format", message, severity)
    if found := _CR_LINE_END.search(text):
        message = "A shell cannot read CRLF or CR line ends. Save the script with LF line ends."
        yield Finding("", text.count("\n", 0, found.start()) + 1, "file-format", message, severity)
