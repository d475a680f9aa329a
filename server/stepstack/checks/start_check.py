"""Checks that a new Python program can start at all, which its tests may never try."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from stepstack.checks.check_protocol import CheckRequest, CheckResult
from stepstack.checks.tests.execution import Executor
from stepstack.core.cancel import CancelToken
from stepstack.core.findings import Finding, Span
from stepstack.syntax.start_commands import StartCommand
from stepstack.syntax.test_files import is_test_file
from stepstack.workspace.snapshot import Snapshot

_MOST_MODULES = 30
_SECONDS = 180
_NOT_IMPORTED = re.compile(r"(^|/)(__main__|setup|conftest|noxfile)\.py$|\..*\.")
_EXCEPTION = re.compile(r"^(?:\w+\.)*(\w+(?:Error|Exception))\b.*", re.MULTILINE)
_FRAME = re.compile(r'^  File "(.+)", line (\d+).*\n(    .*)?', re.MULTILINE)
# Others may be for want of a package, a variable, a file or a network that the user does have.
_ALWAYS_A_FAULT = ("NameError", "UnboundLocalError", "ImportError", "AttributeError", "TypeError")
_A_FAULT_WITH_ARGUMENTS = ("IndexError", "ValueError")


@dataclass(frozen=True)
class StartCheck:
    executor: Executor
    modules: Sequence[str]
    services: Sequence[StartCommand]
    name = "start"
    folder = ""
    basic = True

    @staticmethod
    def needed(tree: Snapshot, request: CheckRequest, executor: Executor) -> list["StartCheck"]:
        """Return the check if the change brings a new service, or a project's first Python."""
        python = [path for path, data in tree.overlay.items() if data and path.endswith(".py")]
        new = [path for path in python if path not in tree.base.paths and not is_test_file(path)]
        if not (request.full and new and executor.python_if_any(tree)):
            return []
        services = [each for each in request.starts if each.takes_a_port and each.script in new]
        # Importing a script runs it, and nobody has asked for that.
        may_import = executor.sandbox.confined and not any(
            p.endswith(".py") for p in tree.base.paths
        )
        modules = [path for path in sorted(new) if may_import and not _NOT_IMPORTED.search(path)]
        return (
            [StartCheck(executor, modules[:_MOST_MODULES], services[:1])]
            if modules or services
            else []
        )

    def covers(self, path: str) -> bool:
        return path in self.modules

    def run(self, tree: Snapshot, request: CheckRequest, cancel: CancelToken) -> CheckResult:
        request.announce("Starting the new program")
        services = [[each.script, *each.arguments] for each in self.services]
        job = json.dumps({"modules": self.modules, "services": services})
        command = [self.executor.python(tree), "-m", "stepstack_start", job]
        with self.executor.checkout(tree, cancel) as copy:
            output = self.executor.start(copy, tree, command, "", {}, _SECONDS, cancel).output
            inside = copy.inside
        failures = [json.loads(line) for line in output.splitlines() if line.startswith('{"path"')]
        found = filter(None, (self._finding(tree, inside, **failure) for failure in failures))
        return CheckResult(list({(f.path, f.line): f for f in found}.values()))

    def _finding(
        self, tree: Snapshot, root: Path, path: str, is_service: bool, errors: str
    ) -> Finding | None:
        what = f"`{self.services[0]}`" if is_service else f"Importing {path}"
        exceptions = list(_EXCEPTION.finditer(errors))
        if not exceptions:
            message = f"{what} does not listen on the port that it is given."
            return (
                Finding(path, 0, "start", message, source=self.name, detail=f"{message}\n{errors}")
                if is_service
                else None
            )
        raised, kind = exceptions[-1][0], exceptions[-1][1]
        is_fault = kind in (*_ALWAYS_A_FAULT, *(_A_FAULT_WITH_ARGUMENTS if is_service else ()))
        if not is_fault or "NoneType" in raised:
            return None
        own = {(root / each).as_posix(): each for each in tree.overlay}
        frames = [
            (own[file], int(line), code.strip())
            for name, line, code in _FRAME.findall(errors)
            if (file := (root / name).as_posix()) in own
        ]
        path, line, code = frames[-1] if frames else (path, 0, "")
        spans = (Span(path, line, line),) if line else ()
        message = f"{what} fails: {raised}"
        detail = f"{path}:{line}\n  {code}\n{message}" if line else message
        return Finding(path, line, "start", message, source=self.name, detail=detail, frames=spans)
