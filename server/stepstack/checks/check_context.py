"""A changed tree against its baseline: the order of the checks, and what they share."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from stepstack.checks.discovery.layout import is_python, text_at
from stepstack.checks.lint.analysers import Analyser, analysers_of
from stepstack.checks.lint.lint_comparison import mark_old, unmended
from stepstack.checks.renaming import Renaming
from stepstack.checks.tally import Tally
from stepstack.checks.tests.affected import ImportGraph
from stepstack.checks.tests.execution import Executor
from stepstack.checks.tree_results import Trial
from stepstack.core.cancel import CancelToken
from stepstack.core.findings import Finding, Span
from stepstack.core.phrases import counted
from stepstack.core.text import is_binary
from stepstack.syntax.new_errors import new_syntax_errors
from stepstack.workspace.snapshot import Snapshot

_SAME_TOOL = {"pylance": "pyright", "basedpyright": "pyright"}
# Every step of a run is judged with all the files that earlier steps changed.
_remembered_syntax_errors = lru_cache(maxsize=256)(new_syntax_errors)
_REMEMBERED_CHARACTERS = 50_000
_SHELL_SCRIPT = re.compile(r"#!.*\b(ba|da|z|k)?sh\b")


@dataclass(frozen=True)
class Judgement:
    tree: Snapshot
    reference: Snapshot
    """The base, with the exact renames and moves made."""
    renaming: Renaming
    goals: Sequence[str]
    full: bool
    trial_of: Callable[[Snapshot], Trial]
    executor: Executor
    imports: ImportGraph
    cancel: CancelToken
    announce: Callable[[str], None]

    def check_text(self) -> Tally:
        """Syntax and scripts, which need no process."""
        tally = Tally()
        base = self.tree.base
        origins = {
            self.renaming.path(path): path for path in self.tree.overlay if path in base.paths
        }
        for path, data in sorted(self.tree.overlay.items()):
            if data is None or is_binary(data):
                continue
            origin = path if path in base.paths else origins.get(path)
            old, new = origin and text_at(base, origin), text_at(self.tree, path)
            small = len(new) + len(old or "") <= _REMEMBERED_CHARACTERS
            errors = (_remembered_syntax_errors if small else new_syntax_errors)(path, old, new)
            tally.findings += [_quoted(error, new) for error in errors]
            if path.endswith((".sh", ".bash")) or _SHELL_SCRIPT.match(new):
                tally.add(self._check_script(path, old, new))
        return tally

    def analyse(self, reported: Sequence[Finding]) -> Tally:
        tally = Tally()
        # The base decides, so that a change cannot choose its own judges.
        analysers = analysers_of(self.tree.base) or analysers_of(self.tree)
        for analyser in analysers:
            ours = [finding for finding in reported if _tool_of(finding) == analyser.name]
            if ours or any(map(is_python, self.tree.overlay)):
                self.announce(f"Running {analyser.name}")
                tally.add(self._new_findings(analyser))
                tally.add(self._recheck(analyser, ours))
        names = {analyser.name for analyser in analysers}
        tally.notes += _not_rechecked([f for f in reported if _tool_of(f) not in names])
        return tally

    def _check_script(self, path: str, old: str | None, new: str) -> Tally:
        from stepstack.scripts.check.script_checker import check_script

        found = check_script(self.tree, path, new)
        before = check_script(self.tree.base, path, old) if old and found else []
        known = {(finding.code, finding.message) for finding in before}
        return _sorted_by_age([replace(f, old=(f.code, f.message) in known) for f in found])

    def _new_findings(self, analyser: Analyser) -> Tally:
        paths = [path for path in self.tree.overlay if is_python(path) and path in self.tree.paths]
        narrowed = analyser.name == "ruff" and bool(paths)
        after = self.trial_of(self.tree).analysis(
            analyser, paths if narrowed else None, self.cancel
        )
        baseline = self.trial_of(self.tree.base)
        if after.problem:
            if baseline.analysis(analyser, None, self.cancel).problem:
                return Tally(gaps=[after.problem])
            broken = Finding("", 0, "tool-failed", after.problem, detail=after.problem)
            return Tally(findings=[broken])
        if not after.findings and not narrowed:
            return Tally()
        before = baseline.analysis(analyser, None, self.cancel).findings
        seen = {finding.path for finding in after.findings} | self.tree.overlay.keys()
        tally = _sorted_by_age(mark_old(after.findings, before, self.tree, self.renaming))
        tally.tolerated += [replace(f, old=True) for f in before if narrowed and f.path not in seen]
        return tally

    def _recheck(self, analyser: Analyser, reported: Sequence[Finding]) -> Tally:
        if not reported:
            return Tally()
        paths = None
        if analyser.name == "ruff":
            paths = {finding.path for finding in reported if finding.path in self.tree.paths}
            rules = {f.code for f in reported if re.fullmatch(r"[A-Z]+\d+", f.code)}
            analyser = replace(analyser, extra_rules=tuple(sorted(rules)))
        before, after = (
            self.trial_of(tree).analysis(analyser, paths, self.cancel)
            for tree in (self.tree.base, self.tree)
        )
        tally, unseen = Tally(), []
        for finding in reported:
            left = None if after.problem else unmended(finding, before.findings, after.findings)
            unseen += [finding] if left is None else []
            tally.findings += left or []
        tally.notes += _not_rechecked(unseen)
        return tally


def _sorted_by_age(findings: Sequence[Finding]) -> Tally:
    return Tally([f for f in findings if not f.old], [f for f in findings if f.old])


def _tool_of(finding: Finding) -> str:
    name = finding.source.lower()
    return _SAME_TOOL.get(name, name)


def _not_rechecked(reported: Sequence[Finding]) -> list[str]:
    tools = [finding.source or "another tool" for finding in reported]
    return [
        f"{counted(tools.count(tool), 'diagnostic')} from {tool} could not be checked again."
        for tool in dict.fromkeys(tools)
    ]


def _quoted(error: Finding, text: str) -> Finding:
    source = "".join(text.split("\n")[max(error.line - 1, 0) : error.line]).strip()
    return replace(
        error,
        detail=f"{error.path}:{error.line}\n  {source[:200]}\n{error.message}",
        frames=(Span(error.path, error.line, error.line),),
    )
