"""Adds the line of source to a finding, in the form that the gates' findings have."""

from dataclasses import replace

from stepstack.core.findings import Finding, Span


def with_source_line(finding: Finding, lines: list[str]) -> Finding:
    source = "".join(lines[max(finding.line - 1, 0) : finding.line]).strip()
    return replace(
        finding,
        detail=f"{finding.path}:{finding.line}\n  {source[:200]}\n{finding.message}",
        frames=(Span(finding.path, finding.line, finding.line),),
    )
