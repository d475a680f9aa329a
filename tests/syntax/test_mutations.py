import ast

import pytest

from stepstack.syntax.mutations import Mutator


def mutations(statement):
    block = "\n        pass" * statement.endswith(":")
    text = f"def f(self, low, high, items):\n    {statement}{block}\n    self.count = self.total\n"
    found = Mutator(text).mutations(2, 2 + statement.count("\n"))
    return {"\n".join(each.lines).strip(): each.cost for each in found}


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("while low <= high:", "while low < high:"),
        ("if low is  not None:", "if low is None:"),
        ("if items and (low):", "if items or (low):"),
        ("if items:", "if not items:"),
        ("if not items:", "if items:"),
        ("low = high", "low += high"),
        ("return items[low]", "return items[high]"),
        ("return items[low]", "return items[low + 1]"),
        ("return items[low - 1]", "return items[low]"),
        ("return items[0]", "return items[-1]"),
        ("return divmod(high, low)", "return divmod(low, high)"),
        ("return any(items)", "return all(items)"),
        ("items.append(low)", "items.extend(low)"),
        ("return self.count", "return self.total"),
        ("return 'é✓', low - high  # a + b", "return 'é✓', low + high  # a + b"),
        ("return max(\n        low,\n        high)", "return min(\n        low,\n        high)"),
    ],
)
def test_a_slip_is_undone(wrong, right):
    found = mutations(wrong)
    assert right in found and wrong not in found


def test_dropping_a_part_costs_most():
    found = mutations("if low and high:")
    assert found["if low or high:"] < found["if low:"]


def test_strings_and_the_block_under_a_head_are_left_alone():
    assert set(mutations('return f"{low + 1}" "a < b"')) == set()
    for head in mutations("for each in range(low, high - 1):"):
        assert ast.parse(f"{head} pass")
