"""Quotes tests and their failures, briefly enough for a focused fix."""

import re
import textwrap
from collections.abc import Sequence

from stepstack.checks.tests.suite_run import file_of, without_parameters
from stepstack.context.source import open_source
from stepstack.core.findings import Finding
from stepstack.core.tokens import clip, estimate_tokens
from stepstack.workspace.snapshot import Snapshot

TEST_TOKENS = 350
FAILURE_TOKENS = 300
_MOST_ASSERTIONS = 6
_FRAME = re.compile(r"^(?=\S+:\d+(?: in \S+)?$)", re.MULTILINE)


def failing_tests(tree: Snapshot, findings: Sequence[Finding]) -> str:
    """Quote the shortest failing tests. One with parameters comes with their values."""
    found: dict[str, str] = {}
    for finding in findings[:20]:
        source = open_source(tree, file_of(finding.test))
        if source and finding.path == source.path and (around := source.around(finding.line)):
            code = textwrap.dedent(source.between(around[-1].header, around[-1].last))
            values = re.findall(r"^  with (.*)", finding.detail, re.MULTILINE)[:1]
            if values and without_parameters(finding.test) != finding.test:
                found[code] = f"{found.get(code, code)}\n# with {values[0]}"
            found.setdefault(code, code)
    kept = ""
    for code in sorted(found.values(), key=len):
        if kept and estimate_tokens(kept + code) > TEST_TOKENS:
            break
        kept += clip(code, TEST_TOKENS) + "\n\n"
    return kept.rstrip()


def failure_text(finding: Finding, hiding: str = "") -> str:
    """Describe a failure by the test's frame, the last frame and the outcome."""
    frames = list(filter(None, _FRAME.split(finding.detail or finding.message)))
    lines = "".join([frames[0], *frames[1:][-1:]]).splitlines()
    hidden = "".join(hiding.split())
    shown = (line for line in lines if not hidden or hidden not in "".join(line.split()))
    return clip("\n".join(shown), FAILURE_TOKENS)


def calls_in_tests(tree: Snapshot, findings: Sequence[Finding], name: str) -> str:
    """Quote what the tests expect of a function, or nothing unless a failing one calls it."""
    call, failing = re.compile(rf"\b{name}\("), failing_tests(tree, findings)
    source = open_source(tree, file_of(findings[0].test))
    if not (source and call.search(failing)):
        return ""
    # One that needs no other line to be understood can stand for its whole test.
    with_literals = re.compile(rf"\s*assert (not )?{name}\((?![A-Za-z_]\w*[,)]).*[^(\[{{,\\]$")
    lines = [line.strip() for line in source.lines if with_literals.match(line)]
    if not any(line in failing for line in lines):
        return failing
    lines.sort(key=lambda line: line not in failing)
    return clip("\n".join(lines[:_MOST_ASSERTIONS]), TEST_TOKENS)
