import pytest

from stepstack.core.cancel import CancelToken
from stepstack.core.findings import Span

SHOP = """\
def price(item):
    return item["cents"]


def discount(cents, code):
    if code == "HALF":
        return cents // 2
    return 0


def tax(cents):
    return cents // 10


def total(items, code=None):
    cents = sum(map(price, items))
    cents -= discount(cents, code)
    return cents + tax(cents)
"""
TESTS = """\
from shop import total


def test_plain():
    assert total([{"cents": 100}]) == 110


def test_code():
    assert total([{"cents": 100}], "HALF") == 55
"""


@pytest.mark.parametrize(
    ("right", "wrong", "lines"),
    [("cents // 2", "cents // 3", [6, 7]), ("return cents // 10", "pass", [12])],
)
def test_the_faulty_line_and_the_condition_that_chose_it_come_first(bench, right, wrong, lines):
    project = bench({"shop.py": SHOP.replace(right, wrong), "test_shop.py": TESTS})
    failing = [finding.test for finding in project.survey().errors]
    suspects = project.checker.suspects(project.tree({}), failing, CancelToken())
    assert suspects[: len(lines)] == [Span("shop.py", line, line) for line in lines]


def test_without_pytest_nothing_is_suspected(bench):
    project = bench({"shop.py": SHOP}, test_command="false")
    assert project.checker.suspects(project.tree({}), ["a"], CancelToken()) == []
