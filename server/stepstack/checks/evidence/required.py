"""Fails a change that has less evidence than the user requires."""

from dataclasses import replace

from stepstack.core.evidence import Evidence, Required
from stepstack.core.findings import Finding, Span, Verdict

_MOST_PLACES = 8
_ADVICE = {
    "exercised": "Add a test that runs every changed line, or remove those that are not needed.",
    "proved": "Add a test that fails on the old code and passes on the new.",
}


def held_to(verdict: Verdict, required: Required | None) -> Verdict:
    """Return the verdict, failed with a finding if its evidence is less than `required`."""
    evidence = verdict.evidence or Evidence()
    if required is None or not verdict.green or evidence.meets(required):
        return verdict
    message = (
        f"The evidence is `{evidence.level}`, and `{required}` is required. {evidence.summary}"
    )
    places = tuple(Span(n.path, n.line, n.line) for n in evidence.not_run[:_MOST_PLACES])
    finding = Finding(
        places[0].path if places else "",
        places[0].first if places else 0,
        "evidence",
        message,
        source="evidence",
        detail="\n".join([message, *evidence.details, _ADVICE[required]]),
        frames=places,
    )
    findings = (finding, *verdict.findings)
    return replace(verdict, outcome="failed", reason=message, findings=findings, evidence=evidence)
