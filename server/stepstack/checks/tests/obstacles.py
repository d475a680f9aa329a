"""Recognises tests that fail or skip because we withheld a variable or the network."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property

from stepstack.checks.command_output import some_of
from stepstack.checks.discovery.dependencies import NETWORK_FIX, blocked_by_sandbox
from stepstack.checks.discovery.languages import family_of
from stepstack.checks.discovery.packages import folders_above
from stepstack.checks.tests.suite_run import CaseResult, file_of
from stepstack.core.phrases import counted
from stepstack.syntax.test_files import is_test_file
from stepstack.workspace.snapshot import Snapshot

NETWORK = "the network"
"""An obstacle is this, or else the name of a variable."""

_REFUSED = re.compile(r"refused|connect call failed|can't connect|could not connect to", re.I)
_LOCAL_PORT = re.compile(r"(?:127\.0\.0\.1|localhost|::1\]?)(?::|', |[^\n]{0,40}?port[ =])(\d+)")
_SKIPPED_OFFLINE = re.compile(r"network|internet|offline|online|unreachable|no connection", re.I)
_OPT_IN = re.compile(r"--\w|opt[- ]in|disabled|not enabled", re.IGNORECASE)


class Obstacles:
    """What we keep from the tests of one tree."""

    def __init__(self, tree: Snapshot, offline: bool, withheld: Sequence[str]) -> None:
        self._tree, self._offline = tree, offline
        self._names = (
            re.compile(rf"\b({'|'.join(map(re.escape, withheld))})\b") if withheld else None
        )
        self._named_in: dict[str, str] = {}

    def shown_by(self, case: CaseResult) -> str:
        """Return the obstacle that the failure's or the skip's own words show, if any."""
        if name := self.variable_in(case.text):
            return name
        if not self._offline:
            return ""
        if case.status == "skipped":
            said = _SKIPPED_OFFLINE.search(case.text) and not _OPT_IN.search(case.text)
            return NETWORK if said or self.needs_network(case.text) else ""
        return NETWORK if not case.own_server and self.needs_network(case.text) else ""

    def suspected_for(self, test: str, case: CaseResult, folder: str) -> str:
        """Return a withheld variable that the code behind a failed or skipped test names."""
        if self._names is None:
            return ""
        file = file_of(test)
        if case.status == "skipped" and file in self._tree.paths:
            files: Iterable[str] = [file, *(f"{above}conftest.py" for above in folders_above(file))]
        else:
            files = (
                path
                for path in self._tree.paths
                if path.startswith(folder)
                and family_of(path) not in (None, "shell")
                and (case.status == "failed" or is_test_file(path))
            )
        return next(filter(None, map(self._variable_in_file, files)), "")

    def variable_in(self, text: str) -> str:
        found = self._names.search(text) if self._names else None
        return found[0] if found else ""

    def needs_network(self, text: str) -> bool:
        if not self._offline or not blocked_by_sandbox(text):
            return False
        ports = {int(port) for port in _LOCAL_PORT.findall(text)}
        # If nothing listens there on this machine, the test fails outside the sandbox too.
        if ports and _REFUSED.search(text) and self._listening is not None:
            return bool(ports & self._listening)
        return True

    @cached_property
    def _listening(self) -> set[int] | None:
        """The machine's listening ports, read from the system's table. None if it is closed."""
        import psutil

        try:
            connections = psutil.net_connections("tcp")
        except (psutil.Error, OSError):
            return None
        return {c.laddr.port for c in connections if c.laddr and c.status == psutil.CONN_LISTEN}

    def _variable_in_file(self, path: str) -> str:
        if path not in self._named_in:
            self._named_in[path] = self.variable_in(self._tree.peek_text(path))
        return self._named_in[path]


def obstacle_note(obstacle: str, tests: Sequence[str], *, certain: bool = True) -> str:
    """Return the sentence that says which tests an obstacle stopped, and how to remove it."""
    count, which = counted(len(tests), "test"), some_of(tests)
    if obstacle == NETWORK:
        return (
            f"{count} could not run in the sandbox, which has no network and no local services "
            f"({which}). {NETWORK_FIX}"
        )
    verb = "could not run" if certain else "may have failed or skipped"
    fix = variable_fix(obstacle)
    return f"{count} {verb} because {obstacle} is withheld from tests ({which}). {fix}"


def variable_fix(name: str) -> str:
    return f'To let it through, set `pass_env = ["{name}"]` in your user settings.'
