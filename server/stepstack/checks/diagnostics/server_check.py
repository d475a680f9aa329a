"""The check that asks a language server about the changed files that no gate or build reads."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from stepstack.checks.check_protocol import CheckRequest, CheckResult
from stepstack.checks.command_output import some_of
from stepstack.checks.diagnostics.c_includes import is_header
from stepstack.checks.diagnostics.dependents import Dependents
from stepstack.checks.diagnostics.python_importers import PythonImporters
from stepstack.checks.diagnostics.reliable_errors import reliable_errors
from stepstack.checks.diagnostics.servers.deadline import Deadline
from stepstack.checks.diagnostics.servers.errors import ServerFailed, ServerMissing
from stepstack.checks.diagnostics.servers.pool import LanguageServers, server_for
from stepstack.checks.diagnostics.servers.session import Diagnosis, Session
from stepstack.checks.lint.old_findings import mark_old
from stepstack.core.cancel import CancelToken
from stepstack.syntax.grammars import language_of
from stepstack.syntax.python_names import parse_module
from stepstack.syntax.test_files import is_test_file
from stepstack.workspace.snapshot import Snapshot

_REMEMBERED = 8
_BUILDS_RUST = re.compile(r"maturin|setuptools.rust")


class ServerChecks:
    """Makes the checks for a change, and keeps what they share between verdicts."""

    def __init__(self, servers: LanguageServers, importers: PythonImporters) -> None:
        self.servers, self._importers = servers, importers
        self._dependents = Dependents()
        self._known: dict[tuple[str, str, tuple[str, ...]], Diagnosis] = {}
        self._job: CancelToken | None = None

    def for_paths(self, tree: Snapshot, ungated: Sequence[str]) -> list["ServerCheck"]:
        """Return a check for each installed server that has some of these files to read."""
        by_server: dict[type[Session], list[str]] = {}
        for path in ungated:
            if (server := server_for(path)) and _is_checked(path) and _has_types(tree, path):
                by_server.setdefault(server, []).append(path)
        return [
            ServerCheck(self, server, paths, _is_basic(server, tree))
            for server, paths in by_server.items()
            if self.servers.commands(server, tree, paths[0])
        ]

    def dependents(
        self, server: type[Session], tree: Snapshot, changed: list[str], cancel: CancelToken
    ) -> list[str]:
        if server.reports_dependents:
            return []
        if server.name == "pyright":
            found = self._importers.of(tree, changed, cancel)
        else:
            files = [path for path in tree.paths if server.reads(path)]
            found = self._dependents.of(tree, changed, files, cancel)
        return [path for path in found if _is_checked(path) and tree.visible(path)]

    def diagnose(
        self, server: type[Session], tree: Snapshot, paths: list[str], near: str, deadline: Deadline
    ) -> Diagnosis:
        if self._job is not deadline.cancel:  # Installed packages may have changed since.
            self._job, self._known = deadline.cancel, {}
        present = [path for path in dict.fromkeys(paths) if path in tree.paths]
        key = server.name, tree.digest, tuple(present)
        if key not in self._known:
            with self.servers.session(server, tree, near, deadline) as session:
                diagnosis = session.diagnose(present, deadline)
            self._known = dict([*self._known.items(), (key, diagnosis)][-_REMEMBERED:])
        return self._known[key]


@dataclass
class ServerCheck:
    shared: ServerChecks
    server: type[Session]
    changed: list[str]
    basic: bool
    _read: set[str] = field(default_factory=set)
    folder = ""

    @property
    def name(self) -> str:
        return self.server.name

    def covers(self, path: str) -> bool:
        """Return whether the last run got an answer about this file."""
        return path in self._read

    def run(self, tree: Snapshot, request: CheckRequest, cancel: CancelToken) -> CheckResult:
        request.announce(f"Asking {self.name}")
        self._read = set()
        try:
            return self._compare(tree, request, self.shared.servers.deadline(cancel))
        except ServerMissing as error:
            note = f"{self.name} was not asked: {error}. {self.server.how_to_install}"
            return CheckResult(notes=[note], read_nothing=1)
        except ServerFailed as error:
            note = f"{self.name} did not check {some_of(self.changed)}: {error}."
            return CheckResult(not_run=[note], read_nothing=1)

    def _compare(self, tree: Snapshot, request: CheckRequest, deadline: Deadline) -> CheckResult:
        shared, server, near = self.shared, self.server, self.changed[0]
        dependents = shared.dependents(server, tree, self.changed, deadline.cancel)
        after = shared.diagnose(server, tree, [*self.changed, *dependents], near, deadline)
        errors, base = after.errors, tree.base.paths
        # Only a file with errors needs its baseline.
        origins = {request.renaming.path(path): path for path in tree.overlay if path in base}
        faulty = sorted({each.path for each in errors})
        old_paths = [p if p in tree.base.paths else origins.get(p, p) for p in faulty]
        if any(path in tree.base.paths for path in old_paths):
            before = shared.diagnose(server, tree.base, old_paths, near, deadline)
            errors = mark_old(errors, before.errors, tree, request.renaming)
        reliable = reliable_errors(self.name, errors, tree)
        unread = after.unread | reliable.unread
        if any(not is_header(path) and path not in unread for path in dependents):
            unread = {path: why for path, why in unread.items() if not is_header(path)}
        self._read = set(self.changed) - unread.keys()
        result = CheckResult.of([each for each in reliable.errors if tree.visible(each.path)])
        if unread:
            reason = unread[min(unread)].rstrip(".")
            result.not_run.append(f"{self.name} could not check {some_of(unread)}: {reason}.")
        return result


def _is_checked(path: str) -> bool:
    """Check that a file has types to check. A Python test may pass wrong ones on purpose."""
    language = language_of(path)
    return language != "javascript" and not (language == "python" and is_test_file(path))


def _has_types(tree: Snapshot, path: str) -> bool:
    """Check that a Python file annotates a function, and so asks to have its types checked."""
    return language_of(path) != "python" or _annotates_a_function(tree.peek_text(path))


@lru_cache(maxsize=128)  # Each step of a plan is checked with the files of the earlier ones.
def _annotates_a_function(text: str) -> bool:
    module = parse_module(text)
    return module is not None and any(
        (isinstance(node, ast.arg) and node.annotation) or getattr(node, "returns", None)
        for node in ast.walk(module)
    )


def _is_basic(server: type[Session], tree: Snapshot) -> bool:
    """Check whether the server's answer must not stand in for tests that did not read a file."""
    # Tests of an extension module would have run on its old build.
    manifests = "".join(map(tree.peek_text, ("setup.py", "pyproject.toml")))
    is_extension = server.name == "rust-analyzer" and bool(_BUILDS_RUST.search(manifests))
    return is_extension or server.name in ("pyright", "clangd")
