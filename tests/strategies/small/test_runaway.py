import pytest

from stepstack.strategies.small.runaway import is_runaway

FUNCTION = "def f(x):\n    if x:\n        return 1\n    return 2\n\n"


@pytest.mark.parametrize(
    "reply",
    [
        "    assert is_prime(seven) is True\n" * 12,
        "Here it is:\n" + FUNCTION * 9,
        "x = [" + "1, 2, " * 80,
        "".join(f"def test_{n}():\n    assert f({n}) == {n * n}\n\n" for n in range(30)),
        "So it is wrong, " + "because the test fails, and the test fails as it is wrong, " * 8,
    ],
    ids=["a line", "short lines", "within a line", "counting", "prose"],
)
def test_a_reply_that_repeats_itself(reply):
    assert is_runaway(reply)


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "# " + "-" * 98,
        FUNCTION * 2,
        "".join(f"    ({n}, {n * n}, 'a square of the table'),\n" for n in range(15)),
        "".join(FUNCTION.replace("f(", f"{name * 3}(") for name in "abcdefghijklmnop"),
    ],
    ids=["empty", "a rule", "twice", "a table", "alike functions"],
)
def test_ordinary_repetition(reply):
    assert not is_runaway(reply)
