"""The project and the model's replies that the tests of both plugins use."""

import threading

CART = '''\
"""The 🛒 and what it costs."""


def total(prices):
    return ("🛒", sum(prices))[1]


def count(prices):
    return len(prices)
'''

FILES = {
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\n',
    "cart.py": CART.replace("\n", "\r\n"),
    "test_cart.py": "from cart import total\n\n\ndef test_total():\n    assert total([2]) == 2\n",
}

ROUNDED_CART = CART.replace("sum(prices)", "round(sum(prices), 2)")
RATES = "VAT = 0.2\n"
PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJ"
    "AAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
# A command that prints, and then runs until the test makes the file that it is given.
WAITING = {
    "wait.py": """\
import pathlib, sys, time
print("Counting" + " the stock", flush=True)
while not pathlib.Path(sys.argv[1]).exists():
    time.sleep(0.02)
"""
}


def total_returning(expression):
    return f'cart.py\n```python\ndef total(prices):\n    return ("🛒", {expression})[1]\n```\n'


def new_file(path, text):
    return f"{path}\n```\n{text}```\n"


ROUND = total_returning("round(sum(prices), 2)")
ADD_RATES = new_file("tax/rates.py", RATES)


def plan(source):
    return f"```plan\n{source}\n```\n"


class Held:
    """A reply that the endpoint keeps back until `release`."""

    def __init__(self, reply):
        self._reply = reply
        self._released = threading.Event()

    def release(self):
        self._released.set()

    def __call__(self, _prompt):
        self._released.wait(120)
        return self._reply
