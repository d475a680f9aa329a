"""The projects and replies of the recordings. They are copies, so that no other test moves them."""


def edit(path, code, prose=""):
    language = "python" if path.endswith(".py") else ""
    return f"{prose}\n\n{path}\n```{language}\n{code}\n```\n".lstrip()


def plan(source):
    return f"```plan\n{source}\n```\n"


def add_returning(value):
    return edit("calc.py", f"def add(a, b):\n    return {value}")


def double_returning(value):
    return edit("calc.py", f"def double(a):\n    return {value}")


CALC = "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return a * 2\n"
TESTS = (
    "from calc import add, double\n\n\n"
    "def test_add():\n    assert add(2, 3) == 5\n\n\n"
    "def test_double():\n    assert double(4) == 8\n"
)
RED = {"calc.py": CALC, "test_calc.py": TESTS}
GREEN = RED | {"calc.py": CALC.replace("a - b", "a + b")}
STUB = RED | {"calc.py": CALC.replace("return a - b", '"""Return the sum."""\n    pass')}
SIGN = {
    "sign.py": "def sign(n):\n    if n > 0:\n        return -1\n    return 1\n",
    "test_sign.py": "from sign import sign\n\n\ndef test_sign():\n    assert sign(5) == 1\n",
}
NOTES = {"notes.txt": "one\n"}
"""A project without tests, whose checks cost next to nothing."""
UNTESTED = {"calc.py": CALC}
"""Here a name that is not defined makes the checks fail, and no test has to run."""

FIX = add_returning("a + b")
BREAK = double_returning("a * 3")
REWRITE = double_returning("a + a")
SKIP = edit(
    "test_calc.py",
    "import pytest\n\n\n@pytest.mark.skip\ndef test_double():\n    assert double(4) == 8",
)
TWO = edit("notes.txt", "two", "The note now says two.")
A, B, C, D = (edit(f"{name}.txt", name.upper(), f"Wrote {name}.") for name in "abcd")
SMALL = {"model_size": "small"}

TRAINING = {
    "README.md": "# Graphs\n\nTrain a model:\n\n```sh\npython train.py --dataset Cora\n```\n",
    "graphs.py": 'def size(name):\n    """Return the size of a graph."""\n    return len(name)\n',
    "train.py": """\
import argparse

parser = argparse.ArgumentParser(description="Train a model on a citation graph.")
parser.add_argument("--dataset", choices=["Cora", "Citeseer"], required=True)
parser.add_argument("--num-stacks", type=int, default=2, help="How many stacks")
parser.add_argument("--verbose", "-v", action="store_true")
args = parser.parse_args()
print(f"{args.dataset} with {args.num_stacks} stacks")
""",
}
