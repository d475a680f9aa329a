"""The check that runs one linter or type checker, and reports what the baseline lacks."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from stepstack.checks.check_protocol import CheckRequest, CheckResult
from stepstack.checks.discovery.config_files import is_auxiliary, is_python
from stepstack.checks.lint.old_findings import mark_old, still_reported
from stepstack.checks.lint.run_gate import Gate, is_real_error, own_program
from stepstack.checks.result_cache import ResultCache
from stepstack.core.cancel import CancelToken
from stepstack.core.findings import Finding
from stepstack.core.phrases import counted
from stepstack.syntax.test_files import is_test_file
from stepstack.workspace.snapshot import Snapshot

_SAME_TOOL = {"pylance": "pyright", "basedpyright": "pyright"}
# Names of Python 2, kept behind a version test, and submodules that a package deletes.
_DEFINED_UNSEEN = re.compile(r"`(unicode|basestring|long|xrange|unichr|raw_input)`|\n  del ")


@dataclass(frozen=True)
class GateCheck:
    gate: Gate
    cache: ResultCache
    folder = ""

    @property
    def name(self) -> str:
        return self.gate.name

    @property
    def basic(self) -> bool:
        return not self.gate.configured

    def covers(self, path: str) -> bool:
        return is_python(path)

    def applies(self, tree: Snapshot, request: CheckRequest) -> bool:
        changed = any(map(self.covers, tree.overlay))
        return changed or not request.has_baseline or bool(self._reported(request))

    def run(self, tree: Snapshot, request: CheckRequest, cancel: CancelToken) -> CheckResult:
        request.announce(f"Running {self.name}")
        if not request.has_baseline:
            return self._all_findings(tree, cancel)
        result = self._new_findings(tree, request, cancel)
        result.add(self._recheck(tree, self._reported(request), cancel))
        return result

    def _reported(self, request: CheckRequest) -> list[Finding]:
        return [finding for finding in request.reported if _tool_of(finding) == self.name]

    def _all_findings(self, tree: Snapshot, cancel: CancelToken) -> CheckResult:
        gate = self.gate
        run = self.cache.of(tree).gate_run(gate, None, cancel)
        is_own = gate.configured and own_program(gate.name, self.cache.executor.python(tree))
        findings = [
            finding if is_own or _is_certain(finding) else replace(finding, severity="warning")
            for finding in run.findings
        ]
        return CheckResult(findings, not_set_up=[run.problem] if run.problem else [])

    def _new_findings(
        self, tree: Snapshot, request: CheckRequest, cancel: CancelToken
    ) -> CheckResult:
        gate = self.gate
        paths = [path for path in tree.overlay if self.covers(path) and path in tree.paths]
        narrowed = gate.name == "ruff" and bool(paths)
        after = self.cache.of(tree).gate_run(gate, paths if narrowed else None, cancel)
        baseline = self.cache.of(tree.base)
        if after.problem:
            if baseline.gate_run(gate, None, cancel).problem:
                return CheckResult(not_set_up=[after.problem])
            return CheckResult([Finding("", 0, "tool-failed", after.problem, detail=after.problem)])
        if not after.findings and not narrowed:
            return CheckResult()
        before = baseline.gate_run(gate, None, cancel).findings
        seen = {finding.path for finding in after.findings} | tree.overlay.keys()
        result = CheckResult.of(mark_old(after.findings, before, tree, request.renaming))
        result.tolerated += [
            replace(f, old=True) for f in before if narrowed and f.path not in seen
        ]
        return result

    def _recheck(
        self, tree: Snapshot, reported: Sequence[Finding], cancel: CancelToken
    ) -> CheckResult:
        """Report those of an editor's diagnostics that the change has not fixed."""
        if not reported:
            return CheckResult()
        gate, paths = self.gate, None
        if gate.name == "ruff":
            paths = {finding.path for finding in reported if finding.path in tree.paths}
            rules = {f.code for f in reported if re.fullmatch(r"[A-Z]+\d+", f.code)}
            gate = replace(gate, extra_rules=tuple(sorted(rules)))
        before, after = (self.cache.of(t).gate_run(gate, paths, cancel) for t in (tree.base, tree))
        result, unseen = CheckResult(), []
        for finding in reported:
            left = still_reported(finding, before.findings, after.findings)
            if after.problem or left is None:
                unseen.append(finding)
            else:
                result.findings += left
        result.notes += not_rechecked(unseen, ())
        return result


def not_rechecked(reported: Sequence[Finding], tools_run: Collection[str]) -> list[str]:
    """Return a note for each tool that reported diagnostics and that we did not run."""
    tools = [f.source or "another tool" for f in reported if _tool_of(f) not in tools_run]
    return [
        f"{counted(tools.count(tool), 'diagnostic')} from {tool} could not be checked again."
        for tool in dict.fromkeys(tools)
    ]


def _tool_of(finding: Finding) -> str:
    name = finding.source.lower()
    return _SAME_TOOL.get(name, name)


def _is_certain(finding: Finding) -> bool:
    """Return whether a finding holds even if our tool is stricter than the project's own."""
    minor = is_auxiliary(finding.path) or (is_test_file(finding.path) and finding.code != "F821")
    return is_real_error(finding) and not minor and not _DEFINED_UNSEEN.search(finding.detail)
