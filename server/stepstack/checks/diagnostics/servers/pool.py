"""A project's language servers: each starts when it is first needed, and runs until `close`."""

import os
import shutil
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from stepstack.checks.diagnostics.servers.clangd import Clangd
from stepstack.checks.diagnostics.servers.deadline import Deadline
from stepstack.checks.diagnostics.servers.errors import ServerFailed, ServerMissing, ServerRefused
from stepstack.checks.diagnostics.servers.gopls import Gopls
from stepstack.checks.diagnostics.servers.pyright import Pyright
from stepstack.checks.diagnostics.servers.rust_analyzer import RustAnalyzer
from stepstack.checks.diagnostics.servers.session import Session
from stepstack.checks.diagnostics.servers.typescript import TypeScript
from stepstack.checks.discovery.dependencies import installation_stamp
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import InvalidReply, SetupError
from stepstack.core.settings import Settings
from stepstack.sandbox.copy import Copy
from stepstack.sandbox.interpreter import find_python
from stepstack.sandbox.sandbox import Sandbox
from stepstack.workspace.disk.reading import read_bytes
from stepstack.workspace.snapshot import Snapshot

SERVERS: tuple[type[Session], ...] = (Gopls, Clangd, RustAnalyzer, TypeScript, Pyright)


def server_for(path: str) -> type[Session] | None:
    return next((server for server in SERVERS if server.reads(path)), None)


class LanguageServers:
    def __init__(self, settings: Settings, sandbox: Sandbox) -> None:
        self._settings, self._sandbox = settings, sandbox
        self._sessions: dict[type[Session], Session] = {}
        self._stamps: dict[str, str] = {}
        self._installed: object = None
        self._owner = uuid.uuid4().bytes
        self._lock = threading.Lock()

    def programs(self, name: str, tree: Snapshot, path: str) -> Iterator[str]:
        """Yield each program of this name: the package's own, and then those on PATH."""
        folders = [tree.root / up / "node_modules" / ".bin" for up in PurePosixPath(path).parents]
        if "pyright" in name and (python := self._python()):
            folders.append(Path(python).parent)
        folders += [Path(each) for each in os.get_exec_path() if os.path.isabs(each)]
        found = (shutil.which(name, path=folder) for folder in dict.fromkeys(folders))
        return filter(None, found)

    def commands(self, server: type[Session], tree: Snapshot, path: str) -> list[list[str]]:
        """Return the commands that may start a server for this file, the project's own first."""
        commands = [
            [program, *arguments]
            for name, *arguments in server.commands
            for program in self.programs(name, tree, path)
            if server.can_start(program)
        ]
        return sorted(commands, key=lambda command: not Path(command[0]).is_relative_to(tree.root))

    def deadline(self, cancel: CancelToken) -> Deadline:
        return Deadline.after(self._settings.test_timeout, cancel)

    @contextmanager
    def checkout(self, tree: Snapshot, cancel: CancelToken) -> Iterator[Copy]:
        """Make the servers' copy hold `tree`, and lock it."""
        with self._sandbox.checkout(tree, cancel, name="servers") as copy:
            mark, python = copy.scratch / "owner", self._python()
            installed = installation_stamp(tree.root, [""], [python] if python else [])
            # Another Stepstack has used the copy, so our servers may have read any version.
            if read_bytes(mark) != self._owner or installed != self._installed:
                self.close()
                mark.write_bytes(self._owner)
            stamps = tree.stamps()
            changed = {path for path, _ in stamps.items() ^ self._stamps.items()}
            self._stamps, self._installed = stamps, installed
            for session in list(self._sessions.values()):
                session.stale |= changed
            yield copy

    @contextmanager
    def session(
        self, server: type[Session], tree: Snapshot, path: str, deadline: Deadline
    ) -> Iterator[Session]:
        """Return the server, up to date with `tree`. `path` is a file that it is wanted for."""
        commands = self.commands(server, tree, path)
        if not commands:
            raise ServerMissing("it is not installed")
        with self.checkout(tree, deadline.cancel) as copy:
            try:
                session = self._updated(server, tree, copy, deadline)
                yield session or self._started(server, tree, copy, commands, deadline)
            except (ServerRefused, InvalidReply):
                raise
            except (KeyError, TypeError, AttributeError) as error:
                self._stop(server)
                raise ServerFailed(f"its answer could not be read ({error!r})") from error
            except BaseException:
                self._stop(server)  # It may still be working on what we gave up on.
                raise

    def close(self) -> None:
        for server in list(self._sessions):
            self._stop(server)

    def _updated(
        self, server: type[Session], tree: Snapshot, copy: Copy, deadline: Deadline
    ) -> Session | None:
        session = self._sessions.get(server)
        if session is None:
            return None
        changes = session.changes_to(tree)
        is_usable = session.surroundings == copy.surroundings and not session.connection.has_ended
        if not is_usable or session.must_restart(changes):
            self._stop(server)
            return None
        session.update(tree, changes, deadline)
        return session

    def _started(
        self,
        server: type[Session],
        tree: Snapshot,
        copy: Copy,
        commands: list[list[str]],
        deadline: Deadline,
    ) -> Session:
        problems = []
        for command in commands:
            session = server(tree, copy, self._python())
            try:
                session.start(copy, command, deadline)
            except ServerFailed as error:
                if not error.has_ended and not isinstance(error, ServerRefused):
                    raise
                problems.append(f"{command[0]} does not start ({error})")
                continue
            self._sessions[server] = session
            return session
        raise ServerMissing(problems[0])

    def _stop(self, server: type[Session]) -> None:
        with self._lock:
            session = self._sessions.pop(server, None)
        if session:
            session.connection.close()

    def _python(self) -> str | None:
        with suppress(SetupError):
            return find_python(self._sandbox.root, self._settings)
        return None
