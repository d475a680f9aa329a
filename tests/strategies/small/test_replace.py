"""One statement or one body from a reply, in the place that the try was aimed at."""

import pytest

from stepstack.core.errors import InvalidReply
from stepstack.core.findings import Span
from stepstack.strategies.small.focused_fix.replace_body import has_left_the_function, replace_body
from stepstack.strategies.small.focused_fix.replace_clause import holds_a_clause, replace_clause
from stepstack.workspace.workspace import Workspace
from tests.support.projects import write_project

FEE = """\
def fee(cents, member):
    if member:
        return 0
    elif cents < 100:  # a flat rate
        return 5
    rate = max(
        cents // 10, 5
    )
    return rate
"""
STUB = '''\
class Bag:
    def mean(self):
        """The mean.

        Of all the items.
        """
        raise NotImplementedError

    def size(self):
        return len(self.items)
'''
SAVED_AS = {
    "plain": lambda text: text.encode(),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "bom, no final newline": lambda text: text.rstrip().encode("utf-8-sig"),
}


def block(code):
    return f"```python\n{code}\n```\n"


@pytest.fixture
def tree_of(tmp_path):
    return lambda data: Workspace(write_project(tmp_path / "project", {"a.py": data})).snapshot()


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
@pytest.mark.parametrize(
    ("lines", "code", "old", "new"),
    [
        ((4, 4), "elif cents <= 100:", "< 100", "<= 100"),
        ((4, 4), "if cents <= 100:  # fixed\n    return 7", "< 100", "<= 100"),
        ((5, 5), "elif cents < 100:\n    return 6", "return 5", "return 6"),
        ((6, 8), "rate = min(\n    cents // 10, 5\n)", "max", "min"),
        ((9, 9), "return rate + 1", "return rate", "return rate + 1"),
        ((2, 2), FEE.replace("if member", "if not member"), "if member", "if not member"),
    ],
)
def test_only_the_statement_changes(tree_of, saved, lines, code, old, new):
    contents = replace_clause(tree_of(saved(FEE)), Span("a.py", *lines), block(code))
    assert contents == {"a.py": saved(FEE.replace(old, new))}


@pytest.mark.parametrize(
    ("line", "reply"),
    [
        (2, block("if member:")),
        (2, block("if True:")),
        (2, block("return 1")),
        (9, block("pass")),
        (9, block("# ... the rest is unchanged")),
        (9, block("return (rate +")),
        (9, "It should return one more."),
    ],
)
def test_no_new_statement_is_no_edit(tree_of, line, reply):
    with pytest.raises(InvalidReply):
        replace_clause(tree_of(FEE), Span("a.py", line, line), reply)


def test_a_reply_can_be_stopped_once_its_brackets_close():
    assert not holds_a_clause("```python\nrate = max(\n")
    assert not holds_a_clause("```python\n# the rate\n")
    assert not holds_a_clause("```python\nHere it is:\n")
    assert not holds_a_clause("```python\npkg/a.py\n")
    assert holds_a_clause("```python\nelif cents <= 100:  # fixed\n")
    assert holds_a_clause("```python\nrate = max(\n    1, ')'\n)\n")


@pytest.mark.parametrize("saved", SAVED_AS.values(), ids=SAVED_AS)
def test_a_body_leaves_the_signature_the_docstring_and_the_neighbours(tree_of, saved):
    code = (
        'def mean(self, extra=1):\n    """Mine."""\n    if self.items:\n        return 1\n\n'
        "def size(self):\n    return 99\n\nprint(Bag().mean())"
    )
    contents = replace_body(tree_of(saved(STUB)), Span("a.py", 7, 7), "mean", block(code))
    body = "if self.items:\n            return 1"
    assert contents == {"a.py": saved(STUB.replace("raise NotImplementedError", body))}


def test_a_body_brings_the_imports_and_helpers_that_it_uses(tree_of):
    code = (
        "def mean(self):\n    return math.floor(_half(self.items))\n\n"
        "def _half(items):\n    return sum(items) / 2\n\n"
        "def _unused():\n    return 1"
    )
    text = replace_body(tree_of(STUB), Span("a.py", 7, 7), "mean", block(code))["a.py"].decode()
    assert text.startswith("import math\n") and "_unused" not in text
    names = {}
    exec(text, names)
    bag = names["Bag"]()
    bag.items = [2, 3]
    assert bag.mean() == 2


def test_the_inside_of_a_string_is_not_indented(tree_of):
    code = 'def mean(self):\n    return """one\ntwo"""'
    contents = replace_body(tree_of(STUB), Span("a.py", 7, 7), "mean", block(code))
    assert b'        return """one\ntwo"""\n' in contents["a.py"]


@pytest.mark.parametrize(
    "code", ["def size(self):\n    return 1", 'def mean(self):\n    """Only words."""']
)
def test_a_reply_without_the_body_is_refused(tree_of, code):
    with pytest.raises(InvalidReply, match="no body for mean"):
        replace_body(tree_of(STUB), Span("a.py", 7, 7), "mean", block(code))


def test_a_reply_can_be_stopped_at_its_usage_example():
    function = "```python\ndef mean(self):\n    return 1\n"
    assert not has_left_the_function(f"{function}\ndef helper():\n")
    assert has_left_the_function(f"{function}\nprint(mean())\n")
    assert has_left_the_function(f"{function}```\n")
