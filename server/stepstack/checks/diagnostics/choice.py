"""Chooses the diagnostics for a change: they read what the project's own checks have not."""

from collections.abc import Sequence

from stepstack.checks.check_protocol import Check, CheckRequest
from stepstack.checks.diagnostics.python_importers import PythonImporters
from stepstack.checks.diagnostics.removed_names import RemovedNamesCheck
from stepstack.checks.diagnostics.server_check import ServerChecks
from stepstack.checks.diagnostics.servers.pool import LanguageServers, server_for
from stepstack.checks.discovery.gates import FORMATTERS
from stepstack.checks.discovery.languages import COMPILED, family_of
from stepstack.checks.discovery.project_checks import ProjectChecks
from stepstack.checks.lint.gate_check import GateCheck
from stepstack.checks.tests.suite_check import SuiteCheck
from stepstack.workspace.snapshot import Snapshot


class Diagnostics:
    def __init__(self, servers: LanguageServers) -> None:
        self._servers, self._importers = servers, PythonImporters()
        self._server_checks = ServerChecks(servers, self._importers)

    def after(self, ran: Sequence[Check], tree: Snapshot, request: CheckRequest) -> list[Check]:
        """Return the checks to run once those in `ran` have found no error."""
        if request.tests or not request.has_baseline:
            return []
        changed = sorted(tree.overlay)
        ungated = [p for p in changed if server_for(p) and not any(_is_gate(c, p) for c in ran)]
        removed = RemovedNamesCheck(tree, self._importers)
        return [*[removed] * removed.applies(), *self._server_checks.for_paths(tree, ungated)]

    def will_compile(self, project: ProjectChecks, path: str) -> bool:
        """Check whether a build or a language server reads this C or C++ file."""
        readers, server = project.readers(path), server_for(path)
        runners = (r for r in project.runners if r.package is None or r.package in readers)
        is_built = any(family_of(path) in runner.families for runner in runners)
        return is_built or bool(server and self._servers.commands(server, project.tree, path))


def _is_gate(check: Check, path: str) -> bool:
    """Check whether the project's own check has looked for errors in this file."""
    if isinstance(check, GateCheck):
        is_linter = check.gate.is_known and check.name not in FORMATTERS
        return is_linter and not check.basic and check.covers(path)
    if isinstance(check, SuiteCheck) and check.covers(path):
        runs_tsc = any(step.tool in ("tsc", "vue-tsc") for step in check.runner.steps)
        return family_of(path) in COMPILED or (runs_tsc and family_of(path) == "javascript")
    return False
