import pytest

from stepstack.checks.check_protocol import CheckRequest
from stepstack.checks.diagnostics.python_importers import PythonImporters
from stepstack.checks.diagnostics.removed_names import RemovedNamesCheck
from stepstack.workspace.snapshot import Snapshot

BOTH, ONE = "def f(): ...\ndef g(): ...\n", "def g(): ...\n"
PACKAGE = {"p/__init__.py": "", "p/a.py": BOTH}
CUT, DELETED = {"p/a.py": ONE}, {"p/a.py": None}
STAR = {"p/__init__.py": "from .a import *\n"}
IMPORT = "from p.a import f\n"

# The text of p/user.py, other files, the change, and the name that is reported.
BROKEN = {
    "import": (IMPORT, {}, CUT, "p.a.f"),
    "relative": ("from .a import (\n    g,\n    f as h,\n)\n", {}, CUT, "p.a.f"),
    "in-a-function": ("def h():\n    from p.a import f\n", {}, CUT, "p.a.f"),
    "for-types": (f"if TYPE_CHECKING:\n    {IMPORT}", {}, CUT, "p.a.f"),
    "attribute": ("from . import a\nx = lambda: a.f().y\n", {}, CUT, "p.a.f"),
    "dotted-attribute": ("import p.a\np.a.f\n", {}, CUT, "p.a.f"),
    "through-the-package": (
        "import p\np.a.f\n",
        {"p/__init__.py": "from . import a"},
        CUT,
        "p.a.f",
    ),
    "alias": ("import p.a as b\nb.f\n", {}, CUT, "p.a.f"),
    "stale-all": (
        "from p import f\n",
        {"p/__init__.py": "from .b import *", "p/b/__init__.py": BOTH + "__all__ = ['f']"},
        {"p/b/__init__.py": ONE + "__all__ = ['f']"},
        "p.f",
    ),
    "beside-a-lazy-module": (
        "from p import f\n",
        {
            "p/__init__.py": "from .a import *\nfrom .b import *",
            "p/b.py": "__all__ = ['x']\ndef __getattr__(name): ...",
        },
        CUT,
        "p.f",
    ),
    "module": ("import p.a\n", {}, DELETED, "p.a"),
    "module-by-name": ("from p import a\n", {}, DELETED, "p.a"),
    "star-of-a-module": ("from .a import *\n", {}, DELETED, "p.a"),
    "top-module": ("import b\n", {"b.py": ""}, {"b.py": None, "p/b.py": ""}, "b"),
    "src-layout": ("from b import f\n", {"src/b.py": BOTH}, {"src/b.py": ONE}, "b.f"),
    "through-a-star": ("from p import f\n", STAR, CUT, "p.f"),
    "star-removed": ("from p import f\n", STAR, {"p/__init__.py": ""}, "p.f"),
    "left-out-of-all": ("from p import f\n", STAR, {"p/a.py": BOTH + "__all__ = ['g']"}, "p.f"),
    "used-after-a-star": ("from .a import *\nf()\n", {}, CUT, "f"),
    "unused-import": ("from .b import f\n", {"p/b.py": IMPORT}, {"p/b.py": ""}, "p.b.f"),
    "made-a-method": (IMPORT, {}, {"p/a.py": "class A:\n    def f(self): ..."}, "p.a.f"),
    "other-handler": (f"try:\n    {IMPORT}except OSError:\n    pass\n", {}, CUT, "p.a.f"),
    "only-raises": (f"try:\n    {IMPORT}except ImportError:\n    raise X\n", {}, CUT, "p.a.f"),
    "bom-and-crlf": ("\ufeffimport os\r\nfrom p.a import f\r\n", {}, CUT, "p.a.f"),
}
FINE = {
    "another-name": ("from p.a import g\nf = 1\n", {}, CUT),
    "another-module": ("from p.b import f\nfrom os import a\na.f\n", {"p/b.py": BOTH}, CUT),
    "re-export": (IMPORT, {}, {"p/a.py": "from .b import f", "p/b.py": BOTH}),
    "star-re-export": (IMPORT, {}, {"p/a.py": "from .b import *", "p/b.py": BOTH}),
    "foreign-star": (IMPORT, {}, {"p/a.py": "from numpy import *"}),
    "getattr": (IMPORT, {}, {"p/a.py": "def __getattr__(name): ..."}),
    "globals": (IMPORT, {}, {"p/a.py": "globals().update(f=1)"}),
    "global": (IMPORT, {}, {"p/a.py": "def h():\n    global f\n    f = 1\nh()"}),
    "conditional": (IMPORT, {}, {"p/a.py": "if x:\n    for f, y in z: ..."}),
    "became-a-package": (IMPORT, {}, {**DELETED, "p/a/__init__.py": BOTH}),
    "became-a-module": (
        "from p import f\n",
        {"p/__init__.py": BOTH},
        {"p/__init__.py": "", "p/f.py": ""},
    ),
    "became-cython": (IMPORT, {}, {**DELETED, "p/a.pyx": BOTH}),
    "moved-to-src": ("import b\n", {"b.py": ""}, {"b.py": None, "src/b.py": ""}),
    "now-installed": ("import six\n", {"six.py": ""}, {"six.py": None, "requirements.txt": "six"}),
    "now-standard": ("import tomllib\n", {"tomllib.py": ""}, {"tomllib.py": None}),
    "guarded": (f"try:\n    {IMPORT}except ImportError:\n    f = None\n", {}, CUT),
    "suppressed": (f"with suppress(ImportError):\n    {IMPORT}", {}, DELETED),
    "tested-for": ("from . import a\nif hasattr(a, 'f'):\n    a.f()\n", {}, CUT),
    "by-version": (f"if sys.version_info < (3,):\n    {IMPORT}", {}, CUT),
    "shadowed": ("from . import a\ndef h(a):\n    a.f\n", {}, CUT),
    "function-named-as-its-module": (
        "from p import a\na.f\n",
        {"p/__init__.py": "from .a import g as a"},
        CUT,
    ),
    "in-a-string": (f"from . import a\n'''\n{IMPORT}'''\n", {}, CUT),
    "broken-before": ("from p.a import h, g\nfrom p.b import f\n", {}, CUT),
    "fixed-too": (IMPORT, {}, {**CUT, "p/user.py": "from p.a import g"}),
    "star-unused": ("from .a import *\ng()\n", {}, CUT),
    "stars-in-a-circle": (
        "from p import g\n",
        {**STAR, "p/a.py": "from p import *\n" + BOTH},
        {"p/a.py": "from p import *\n" + ONE},
    ),
}


def findings(project, change, importers=None):
    tree = project.tree(change)
    check = RemovedNamesCheck(tree, importers or PythonImporters())
    return check.run(tree, CheckRequest(tree.base), project.cancel).findings


@pytest.mark.parametrize(("user", "files", "change", "name"), BROKEN.values(), ids=BROKEN)
def test_a_removed_name_that_is_still_used(bench, user, files, change, name):
    [finding] = findings(bench({**PACKAGE, "p/user.py": user, **files}), change)
    assert finding.path == "p/user.py"
    assert f"`{name}`" in finding.message


@pytest.mark.parametrize(("user", "files", "change"), FINE.values(), ids=FINE)
def test_no_false_alarm(bench, user, files, change):
    assert findings(bench({**PACKAGE, "p/user.py": user, **files}), change) == []


def test_it_fails_the_last_verdict_and_only_warns_between_steps(bench):
    project = bench({**PACKAGE, "p/user.py": f"{IMPORT}\nf()\n"})
    assert project.judge(CUT).reason.startswith("p/user.py:1: The change removes `p.a.f`")
    between = project.judge(CUT, full=False)
    assert between.green
    assert [finding.severity for finding in between.findings] == ["warning"]


def test_only_the_change_and_its_importers_are_read(bench, monkeypatch):
    project = bench({**PACKAGE, "p/user.py": IMPORT, "other.py": "import os\n"})
    importers, read, peek = PythonImporters(), set(), Snapshot.peek
    monkeypatch.setattr(Snapshot, "peek", lambda tree, path: read.add(path) or peek(tree, path))
    findings(project, {"p/a.py": BOTH + "x = 1\n"}, importers)
    assert read == {"p/a.py"}
    findings(project, CUT, importers)
    read.clear()
    assert findings(project, {"p/a.py": ""}, importers)
    assert "other.py" not in read
