"""What the form of a request says about it."""

import re


def lists_requirements(text: str) -> bool:
    """Whether the text holds a list of three items or more."""
    return len(re.findall(r"^\s*(?:[-*+•]|\d+[.)])\s", text, re.MULTILINE)) >= 3
