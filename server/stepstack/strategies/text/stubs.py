"""Tells whether a suspect statement lies in a function that has not been written yet."""

from collections.abc import Sequence

from stepstack.context.source import FUNCTIONS, Source, open_source
from stepstack.core.findings import Span
from stepstack.syntax.outline import Definition, is_stub
from stepstack.workspace.snapshot import Snapshot


def function_at(tree: Snapshot, span: Span) -> tuple[Source, Definition] | None:
    """Return the innermost function around the span, with its file."""
    source = open_source(tree, span.path)
    around = (
        [each for each in source.around(span.first) if each.kind in FUNCTIONS] if source else []
    )
    return (source, around[-1]) if source and around else None


def in_stub(tree: Snapshot, span: Span) -> bool:
    found = function_at(tree, span)
    return found is not None and is_stub(found[1], found[0].lines)


def worth_showing(tree: Snapshot, suspects: Sequence[Span]) -> tuple[Span, ...]:
    """Return the suspects, or only those in stubs if the likeliest one is in a stub."""
    unwritten = bool(suspects) and in_stub(tree, suspects[0])
    return tuple(each for each in suspects if not unwritten or in_stub(tree, each))
