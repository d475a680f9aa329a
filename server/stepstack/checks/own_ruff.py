"""Finds the ruff that is installed with Stepstack."""

from functools import cache


@cache
def own_ruff() -> str:
    from ruff.__main__ import find_ruff_bin

    return str(find_ruff_bin())
