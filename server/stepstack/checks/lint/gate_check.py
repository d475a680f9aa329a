"""The check that runs one linter or type checker, and reports what the baseline lacks."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from stepstack.checks.check_protocol import CheckRequest, CheckResult
from stepstack.checks.discovery.config_files import is_auxiliary
from stepstack.checks.discovery.gates import FORMATTERS, Gate
from stepstack.checks.discovery.programs import own_program
from stepstack.checks.lint.old_findings import mark_old, still_reported
from stepstack.checks.lint.run_gate import is_real_error
from stepstack.checks.result_cache import ResultCache
from stepstack.core.cancel import CancelToken
from stepstack.core.findings import Finding
from stepstack.core.phrases import counted
from stepstack.syntax.test_files import is_test_file
from stepstack.workspace.snapshot import Snapshot

_SAME_TOOL = {"pylance": "pyright", "basedpyright": "pyright"}
# Names of Python 2, kept behind a version test, and submodules that a package deletes.
_DEFINED_UNSEEN = re.compile(r"`(unicode|basestring|long|xrange|unichr|raw_input)`|\n  del ")


@dataclass
class GateCheck:
    gate: Gate
    cache: ResultCache
    _files: frozenset[str] | None = None
    """The files that its last run read, if the tool lists them."""

    @property
    def folder(self) -> str:
        return self.gate.folder

    @property
    def name(self) -> str:
        return self.gate.name

    @property
    def basic(self) -> bool:
        return not self.gate.configured or self.gate.name in (*FORMATTERS, "makemigrations")

    def covers(self, path: str) -> bool:
        return self.gate.covers(path) and (self._files is None or path in self._files)

    def run(self, tree: Snapshot, request: CheckRequest, cancel: CancelToken) -> CheckResult:
        request.announce(f"Running {self.gate.label}")
        if not request.has_baseline:
            return self._all_findings(tree, cancel)
        result = self._new_findings(tree, request, cancel)
        result.add(self._recheck(tree, reported_by(self.gate, request.reported), cancel))
        return result

    def _all_findings(self, tree: Snapshot, cancel: CancelToken) -> CheckResult:
        gate = self.gate
        run = self.cache.of(tree).gate_run(gate, None, cancel)
        is_own = gate.configured
        if is_own and gate.name in ("ruff", "ruff format", "mypy", "pyright", "ty"):
            python = self.cache.executor.python(tree, gate.folder)
            is_own = bool(own_program(gate.name.split()[0], python))
        findings = [
            finding if is_own or _is_certain(finding) else replace(finding, severity="warning")
            for finding in run.findings
        ]
        return CheckResult(findings, not_set_up=[run.problem] if run.problem else [])

    def _new_findings(
        self, tree: Snapshot, request: CheckRequest, cancel: CancelToken
    ) -> CheckResult:
        gate = self.gate
        paths = [path for path in tree.overlay if gate.covers(path) and path in tree.paths]
        narrowed = gate.takes_files and (bool(paths) or gate.name != "ruff") and not gate.setting
        after = self.cache.of(tree).gate_run(gate, paths if narrowed else None, cancel)
        self._files = after.files
        if not after.problem and not after.findings and not (narrowed and gate.name == "ruff"):
            return CheckResult()
        # ruff is quick enough to name the old findings of the whole project.
        olds = [p for p in tree.overlay if gate.covers(p) and p in tree.base.paths]
        old_paths = olds if narrowed and gate.name != "ruff" and olds else None
        before = self.cache.of(tree.base).gate_run(gate, old_paths, cancel)
        if after.problem and before.problem:
            return CheckResult(not_set_up=[after.problem])
        if after.problem:
            return CheckResult([Finding("", 0, "tool-failed", after.problem, detail=after.problem)])
        result = CheckResult.of(mark_old(after.findings, before.findings, tree, request.renaming))
        seen = {finding.path for finding in after.findings} | tree.overlay.keys()
        if narrowed:
            result.tolerated += [
                replace(f, old=True) for f in before.findings if f.path not in seen
            ]
        if after.stopped_early and not result.errors:
            first = after.findings[0].path if after.findings else "the project"
            result.not_run.append(
                f"An old error in {first} keeps {gate.label} from checking the rest."
            )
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


def reported_by(gate: Gate, reported: Sequence[Finding]) -> list[Finding]:
    """Return those of an editor's diagnostics that this gate can check again."""
    return [f for f in reported if _tool_of(f) == gate.name and gate.covers(f.path)]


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
