"""Lets a folder inside a larger project use that project's checks."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from stepstack.checks.check_protocol import CheckRequest
from stepstack.core.changes import Contents
from stepstack.core.evidence import Evidence
from stepstack.core.findings import Finding, Span, Verdict
from stepstack.sandbox.packages.layer import name_from_above
from stepstack.workspace.snapshot import Snapshot
from stepstack.workspace.workspace import Workspace


class Subfolder:
    """Translates trees and paths between the folder and the project. Both may be the same."""

    def __init__(self, folder: Path, project: Path) -> None:
        self.prefix = "" if folder == project else folder.relative_to(project).as_posix() + "/"
        self._workspace = Workspace(project) if self.prefix else None
        self._bases: tuple[Snapshot, Contents, Snapshot] | None = None

    def whole_tree(self, tree: Snapshot) -> Snapshot:
        """Return the project's tree, with the folder as `tree` has it."""
        if self._workspace is None:
            return tree
        bases, unsaved = self._bases, tree.unsaved
        if bases is None or bases[0] is not tree.base or bases[1] is not unsaved:
            outer = self._workspace.snapshot().with_unsaved(self._outer_keys(unsaved))
            bases = self._bases = tree.base, unsaved, outer
        bits = {self.prefix + path: bit for path, bit in tree.executables.items()}
        whole = bases[2].with_changes(self._outer_keys(tree.overlay), bits)
        return whole.with_layer(name_from_above(tree.layer, tree.root, self.prefix))

    def outer_request(self, request: CheckRequest) -> CheckRequest:
        if not self.prefix:
            return request
        return replace(
            request,
            reference=self.whole_tree(request.reference),
            reported=[replace(f, path=self.prefix + f.path) for f in request.reported],
            starts=(),  # Their paths are the folder's, and the checks run above it.
            renaming=request.renaming.under(self.prefix),
        )

    def inner_verdict(self, verdict: Verdict) -> Verdict:
        if not self.prefix:
            return verdict
        return replace(
            verdict,
            findings=tuple(map(self._inner_finding, verdict.findings)),
            tolerated=tuple(map(self._inner_finding, verdict.tolerated)),
            unchecked=tuple(path.removeprefix(self.prefix) for path in verdict.unchecked),
            evidence=verdict.evidence and self._inner_evidence(verdict.evidence),
        )

    def _inner_evidence(self, evidence: Evidence) -> Evidence:
        lines = (replace(n, path=n.path.removeprefix(self.prefix)) for n in evidence.not_run)
        unmeasured = tuple(path.removeprefix(self.prefix) for path in evidence.unmeasured)
        return replace(evidence, not_run=tuple(lines), unmeasured=unmeasured)

    def inner_spans(self, spans: tuple[Span, ...] | list[Span]) -> list[Span]:
        inside = (span for span in spans if span.path.startswith(self.prefix))
        return [replace(span, path=span.path.removeprefix(self.prefix)) for span in inside]

    def _inner_finding(self, finding: Finding) -> Finding:
        """Return the finding with the folder's paths. A place outside it goes into the message."""
        finding = replace(finding, frames=tuple(self.inner_spans(finding.frames)))
        if not finding.path or finding.path.startswith(self.prefix):
            return replace(finding, path=finding.path.removeprefix(self.prefix))
        place = "../" * self.prefix.count("/") + f"{finding.path}:{finding.line}"
        return replace(finding, path="", line=0, column=0, message=f"{place}: {finding.message}")

    def _outer_keys(self, contents: Mapping[str, bytes | None]) -> dict[str, bytes | None]:
        return {self.prefix + path: data for path, data in contents.items()}
