"""The check and the real parsers must refuse the same command lines."""

import argparse
import contextlib
import io
import random
import re
import shlex

import click
import pytest

from stepstack.scripts.check.script_checker import ScriptChecker
from stepstack.scripts.entrypoints.project_sources import Sources

ARGPARSE = """\
import argparse
parser = argparse.ArgumentParser()
parser.add_argument("source")
parser.add_argument("--size", "-s", type=int)
parser.add_argument("--size-limit", type=float)
parser.add_argument("--mode", choices=["fast", "slow"])
parser.add_argument("--pair", nargs=2)
parser.add_argument("--tags", nargs="+")
parser.add_argument("--quiet", "-q", action="store_true")
parser.add_argument("--colour", action=argparse.BooleanOptionalAction)
if __name__ == "__main__":
    parser.parse_args()
"""
CLICK = """\
import click
@click.command()
@click.argument("source")
@click.option("--size", "-s", type=int)
@click.option("--size-limit", default=0.5)
@click.option("--mode", type=click.Choice(["fast", "slow"]))
@click.option("--pair", nargs=2)
@click.option("--tags", multiple=True)
@click.option("--quiet", "-q", is_flag=True)
@click.option("--colour/--no-colour")
def main(**options):
    pass
if __name__ == "__main__":
    main()
"""
PIECES = (
    "in.txt|in.txt|in.txt|--size 3|--size=3|-s3|-qs 4|--size three|--size|--siz 3|--size-l 1e-3|"
    "--size -2|--mode fast|--mode quick|--mo slow|--pair a b|--pair a|--tags a|--tags a b|-q|"
    "--quiet=1|--no-colour|--colour|--color|-x|--size_limit 2"
)


def accepts(program, words):
    with contextlib.redirect_stderr(io.StringIO()):
        try:
            if isinstance(program.get("parser"), argparse.ArgumentParser):
                program["parser"].parse_args(words)
            else:
                program["main"](words, standalone_mode=False)
        except (SystemExit, click.UsageError):
            return False
    return True


@pytest.mark.parametrize("source", [ARGPARSE, CLICK], ids=["argparse", "click"])
def test_the_check_refuses_what_the_parser_refuses(tree_of, source):
    checker = ScriptChecker(Sources(tree_of({"tool.py": source})))
    program = {"__name__": "tool"}
    exec(source, program)
    rng, pieces, accepted = random.Random(1), PIECES.split("|"), 0
    for _ in range(1500):
        line = " ".join(rng.sample(pieces, rng.randint(0, 3)))
        if line.count("--mode") > 1 or len(re.findall(r"--size\b(?![-_])|-q?s ?\d", line)) > 1:
            continue  # click never looks at a value that a later one replaces.
        findings = checker.inspect("run.sh", f"python tool.py {line}").findings
        is_right = accepts(program, shlex.split(line))
        assert is_right == (not findings), (line, findings)
        accepted += is_right
    assert accepted > 100
