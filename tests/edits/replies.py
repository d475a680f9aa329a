"""Builders for replies, and a project that takes them."""

from pathlib import Path

import pytest

from stepstack.core.errors import InvalidReply
from stepstack.edits.apply.apply_reply import Scope, apply_reply
from stepstack.edits.parse.reply import parse_reply
from stepstack.workspace.workspace import Workspace
from tests.support.projects import write_project

TWO = "def f():\n    return None\n\n\ndef g():\n    return None\n"
CART = """import math


class Cart:
    # prices are in cents
    def add(self, n):
        self.n += n

    def total(self):
        return math.ceil(self.n)
"""
ADD = "def add(self, n):\n    self.n += max(n, 0)\n"
ADD_IN_CLASS = "class Cart:\n    def add(self, n):\n        self.n += max(n, 0)\n"
GUARDED = CART.replace("self.n += n", "self.n += max(n, 0)")


def markers(old, new):
    return f"<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n"


def fenced(label, body, language="python"):
    return f"{label}\n```{language}\n{body}```\n"


def search(path, old, new):
    return fenced(path, markers(old, new), "")


def patch(body):
    return f"*** Begin Patch\n{body}*** End Patch\n"


BUMP = search("a.py", "x = 1\n", "x = 2\n")


def as_bytes(files):
    return {path: data.encode() if isinstance(data, str) else data for path, data in files.items()}


class Project:
    def __init__(self, root: Path):
        self.root = root

    def apply(self, files, reply, **scope):
        tree = Workspace(write_project(self.root, files)).snapshot()
        return apply_reply(parse_reply(reply), tree, Scope(**scope))

    def lands(self, files, reply, changed, **scope):
        applied = self.apply(files, reply, **scope)
        assert applied.contents == as_bytes(changed)
        return " ".join(applied.notes)

    def edits(self, path, before, block, after):
        """For a block of definitions under its path."""
        return self.lands({path: before}, fenced(path, block, ""), {path: after})

    def refuses(self, files, reply, cause, **scope):
        with pytest.raises(InvalidReply, match=cause) as refusal:
            self.apply(files, reply, **scope)
        return str(refusal.value)
