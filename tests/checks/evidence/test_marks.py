"""The marks in a changed Python file see the lines that coverage.py sees, and change nothing."""

import sys
from collections import defaultdict

from coverage.parser import PythonParser

from stepstack.probe.stepstack_marks import compile_with_marks

SOURCE = '''\
"""The module."""
from __future__ import annotations
import functools

@functools.cache
def kind(value):
    """The function."""
    match value:
        case 0:
            return "zero"
        case int(
        ):
            return "number"
        case _:
            return "other"

class Reader:
    """The class."""
    def read(self, text):
        try:
            return int(text)
        except KeyError:
            return 1
        except (ValueError,
                TypeError):
            pass
        except:
            return 2
        finally:
            self.done = True
        for each in text:
            if each == "a": continue
            elif each == "b":
                break
        else:
            return 3

    async def never(self):
        return 4

result = kind(5), Reader().read("ab"), __doc__, kind.__doc__, Reader.__doc__
'''


def traced(code, **names):
    lines, usual = set(), sys.gettrace()

    def trace(frame, event, _):
        if event == "line" and frame.f_code.co_filename == "marked.py":
            lines.add(frame.f_lineno)
        return trace

    sys.settrace(trace)
    try:
        exec(code, names)
    finally:
        sys.settrace(usual)
    return lines, names["result"]


def test_marks_agree_with_a_tracer_on_every_kind_of_statement():
    parser = PythonParser(text=SOURCE)
    parser.parse_source()
    lines, result = traced(compile(SOURCE, "marked.py", "exec"))
    table, keys = defaultdict(lambda: None), {line: str(line) for line in parser.statements}
    marked = compile_with_marks(SOURCE.encode(), "marked.py", "table", keys)
    assert traced(marked, table=table) == (lines, result)
    assert set(map(int, table)) == parser.first_lines(lines) & parser.statements
