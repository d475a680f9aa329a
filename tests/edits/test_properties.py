from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st

from stepstack.core.errors import InvalidReply
from stepstack.core.text import split_lines
from stepstack.edits.apply.apply_reply import Scope, apply_reply
from stepstack.edits.parse.reply import parse_reply
from stepstack.syntax.new_errors import new_syntax_errors
from stepstack.workspace.workspace import Workspace
from tests.edits.apply import test_matching
from tests.edits.definitions import test_other_languages, test_python
from tests.edits.parse import test_reading
from tests.edits.replies import CART, TWO, as_bytes, fenced, patch, search

EXAMPLES = settings(
    max_examples=200, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
FILES = as_bytes({"a.py": TWO, "cart.py": CART, "a.md": "# A\n", **test_other_languages.FILES})
REPLIES = [
    *test_matching.DIFFS.values(),
    *test_matching.FILE_CHANGES.values(),
    *test_reading.SHAPES.values(),
    *test_reading.SMALL_MODEL.values(),
    *(fenced("cart.py", block) for _, block, _ in test_python.SPLICES.values()),
    *(fenced(path, block, "") for path, block, *_ in test_other_languages.SPLICES.values()),
]
LINES = sorted({line for reply in REPLIES for line in split_lines(reply)})


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("empty")).snapshot()


@st.composite
def damaged_replies(draw):
    lines = split_lines(draw(st.sampled_from(REPLIES)))
    for _ in range(draw(st.integers(1, 3))):
        start = draw(st.integers(0, len(lines)))
        stop = start + draw(st.integers(0, 2))
        lines[start:stop] = draw(st.lists(st.sampled_from(LINES) | st.text(max_size=3), max_size=3))
    return "".join(lines)


@seed(1)
@EXAMPLES
@given(st.lists(st.sampled_from(LINES) | st.text(st.characters())).map("".join))
def test_the_parser_raises_only_refusals(text):
    with suppress(InvalidReply):
        assert parse_reply(text).prose.encode() is not None


@seed(2)
@EXAMPLES
@given(reply=damaged_replies())
def test_a_damaged_reply_is_refused_or_leaves_code_that_parses(empty, reply):
    with suppress(InvalidReply):
        applied = apply_reply(parse_reply(reply), empty.with_changes(FILES), Scope())
        for path, data in applied.contents.items():
            errors = new_syntax_errors(path, None, (data or b"").decode())
            assert not errors or "will not compile" in " ".join(applied.notes)


ENDS = st.sampled_from([b"\n", b"\r\n", b"\r"])
NOISE = st.lists(
    st.sampled_from([b"a", b" ", b"\t", b"\x0c", b"\xe9", b"\xc3\xa9", b"\xe2\x80\xa8", b"\x81"])
).map(b"".join)
COMMENTS = st.lists(st.tuples(st.just(b"#"), NOISE, ENDS).map(b"".join), max_size=6).map(b"".join)
EDITS = [
    search("a.py", "    return 1\n", "    return 2\n"),
    search("a.py", "def f():\n  return 1\n", "def f():\n  return 2\n"),
    fenced("a.py", "def f():\n\treturn 2\n"),
    patch("*** Update File: a.py\n def f():\n-    return 1\n+    return 2\n"),
]


@seed(3)
@EXAMPLES
@given(
    bom=st.sampled_from([b"", b"\xef\xbb\xbf"]),
    comments=st.tuples(COMMENTS, COMMENTS),
    ends=st.tuples(ENDS, ENDS),
    last=st.sampled_from([b"", b"y = 1"]),
    reply=st.sampled_from(EDITS),
)
def test_untouched_lines_keep_their_bytes(empty, bom, comments, ends, last, reply):
    def file(value):
        function = b"def f():%b    return %d%b" % (ends[0], value, ends[1])
        return bom + comments[0] + function + comments[1] + last

    applied = apply_reply(parse_reply(reply), empty.with_changes({"a.py": file(1)}), Scope())
    assert applied.contents == {"a.py": file(2)}


@pytest.mark.parametrize(
    "reply",
    [
        search("a.py", "def g():\n    return None\n", "def g():\n    a()\n    b()\n"),
        fenced("a.py", "def g():\n    a()\n    b()\n"),
        patch("*** Update File: a.py\n def g():\n-    return None\n+    a()\n+    b()\n"),
        "--- a.py\n+++ a.py\n@@ -5,2 +5,3 @@\n def g():\n-    return None\n+    a()\n+    b\n",
    ],
)
def test_a_reply_cut_anywhere_is_whole_or_refused(empty, reply):
    tree = empty.with_changes(FILES)
    whole = apply_reply(parse_reply(reply), tree, Scope()).contents
    for length in range(len(reply)):
        with suppress(InvalidReply):
            assert apply_reply(parse_reply(reply[:length]), tree, Scope()).contents == whole, length
