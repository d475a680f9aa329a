"""The project that the editor tests work on, and replies about it."""

import threading

CART = "def total(prices):\n    return 0\n"
FIXED = "def total(prices):\n    return sum(prices)\n"
WRONG = "def total(prices):\n    return len(prices)\n"
TEST = "from cart import total\n\n\ndef test_total():\n    assert total([2, 3]) == 5\n"
TEST_ID = "test_cart.py::test_total"
REQUEST = "Add up the prices"


def reply(code, path="cart.py"):
    return f"Done.\n\n{path}\n```python\n{code}```\n"


def plan(*steps):
    return "```plan\n" + "".join(f"{n}. {step}\n" for n, step in enumerate(steps, 1)) + "```\n"


class Held:
    """A reply that the endpoint keeps back until the test releases it."""

    def __init__(self, text):
        self._text = text
        self._released = threading.Event()

    def __call__(self, _prompt):
        assert self._released.wait(120)
        return self._text

    def release(self):
        self._released.set()
