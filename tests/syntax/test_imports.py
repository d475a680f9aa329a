from stepstack.syntax.imports import python_imports

CODE = """\
import os.path, json as j  # import nothing
from . import sibling
from ..up.lib import (
    one,  # the first, of two
    two as second,
)
from star import *
if True: from late import a, \\
    b
"""


def test_each_bound_name_has_its_origin():
    found = {name: ".".join(parts) for name, parts in python_imports("pkg/sub/a.py", CODE)}
    assert found == {
        "os.path": "os.path",
        "os": "os",
        "j": "json",
        "sibling": "pkg.sub.sibling",
        "one": "pkg.up.lib.one",
        "second": "pkg.up.lib.two",
        "*": "star.*",
        "a": "late.a",
        "b": "late.b",
    }
