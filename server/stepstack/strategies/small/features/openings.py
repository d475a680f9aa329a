"""Begins the model's reply at the one function that it should write.

Left to choose, a small model writes the whole file again, and often adds code that nothing calls.
"""

import re
import textwrap

from stepstack.context.source import Source
from stepstack.core.findings import Finding, Span
from stepstack.strategies.small.features.routes import (
    STARTER_NAMES,
    declared_routes,
    has_starter,
    named_routes,
    new_routes,
    requested_routes,
)
from stepstack.strategies.small.focused_fix.replace_clause import code_blocks, head_keyword
from stepstack.syntax.clauses import clauses
from stepstack.syntax.outline import walk

_LEAD = "Here is"
_UNDEFINED = re.compile(r"Undefined name `(\w+)`|NameError: name '(\w+)' is not defined")
_ERROR = re.compile(r"\b\w+(?:Error|Exception): .{1,150}")
_NEXT_PART = re.compile(r"^ *(?:(?:def|class) (\w+)[(:]|if __name__|@route)", re.MULTILINE)


def undefined_name(finding: Finding) -> str:
    found = _UNDEFINED.search(f"{finding.message}\n{finding.detail}")
    return found[1] or found[2] if found else ""


def for_requirement(program: Source, test: str, requirement: str) -> list[str]:
    """Open each route's function that the requirement may be about, the likeliest first."""
    if not has_starter(program):
        return []
    declared = declared_routes(program)
    heads = {
        r.shape: program.between(function.first, function.header) + "\n"
        for r, function in declared.items()
    }
    named = named_routes(requirement)
    if new := new_routes(requirement, [*declared]):
        wanted = [route.head for route in new]
    else:
        wanted = [heads[r.shape] for r in (*named, *requested_routes(test, [*declared]))]
    lead = f"{_LEAD} the function, with all that it needs for this: {requirement}"
    return [f"{lead}\n```python\n{head}" for head in dict.fromkeys(wanted)]


def for_crash(program: Source, finding: Finding) -> str:
    """Open what the program lacks, or else the statement that raised, if that is known."""
    if name := undefined_name(finding):
        start = f"def {name}" if re.search(rf"(?<![\w.]){name}\(", program.text) else f"{name} ="
        return f"{_LEAD} the missing definition, for the top of the module:\n```python\n{start}"
    span, errors = _raising_statement(program, finding), _ERROR.findall(finding.detail)
    if not (span and errors):
        return ""
    code = textwrap.dedent(program.between(span.first, span.last))
    keyword = head_keyword(code.split("\n"))
    return f"Line {span.first}, `{code}`, raises {errors[-1]}\nIt should be:\n```python\n{keyword}"


def corrected_statement(reply: str, program: Source) -> Span | None:
    """Return the statement that the reply corrects, if we opened it so."""
    found = re.match(r"Line (\d+), `", reply)
    return _statement_at(program, int(found[1])) if found else None


def without_old_parts(reply: str, program: Source) -> str:
    """Cut a reply that we opened where it goes on to another route or to what is there already."""
    if not reply.startswith(_LEAD):
        return reply
    known = {each.name for each in walk(program.definitions)}
    code = "".join(code_blocks(reply)[:1])
    opened = re.match(r"(?:(?:@|class ).*\n)*.*", code)
    later = _NEXT_PART.finditer(code, opened.end() if opened else 0)
    old = next((each for each in later if each[1] is None or each[1] in known), None)
    return reply[: reply.index(code) + old.start()] if old else reply


def _raising_statement(program: Source, finding: Finding) -> Span | None:
    lines = [frame.first for frame in finding.frames if frame.path == program.path]
    # A program in a process of its own tells it only through the fixture.
    told = re.findall(rf"in {re.escape(program.path)}, line (\d+)", finding.detail)
    ours = STARTER_NAMES if has_starter(program) else ()
    for line in [*lines, *map(int, reversed(told))]:
        if not any(each.name in ours for each in program.around(line)):
            return _statement_at(program, line)
    return None


def _statement_at(program: Source, line: int) -> Span | None:
    around = (each for each in clauses(program.text) if each.first <= line <= each.last)
    return next((Span(program.path, each.first, each.last) for each in around), None)
