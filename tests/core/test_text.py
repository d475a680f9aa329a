import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from stepstack.core.text import decode, is_binary, readable, split_lines

OPENINGS = [b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff", b"\xff\xfe\0\0"] + [
    b"# coding: %b\n" % name
    for name in (b"latin-1", b"shift_jis", b"utf-16", b"utf-7", b"hex", b"nope")
]


@seed(1)
@settings(max_examples=400, deadline=None, database=None)
@given(st.sampled_from(OPENINGS), st.binary())
def test_decoding_loses_no_byte(opening, rest):
    decoded = decode(opening + rest)
    assert decoded.encode(decoded.text) == opening + rest


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_text_reads_the_same_however_it_was_saved(encoding):
    data = "café\r\nb\r".encode(encoding)
    assert readable(data) == "café\nb\n"
    assert not is_binary(data)


def test_a_coding_line_decides():
    assert readable("# coding: koi8-r\n# да\n".encode("koi8-r")).endswith("да\n")


def test_only_real_line_ends_split():
    assert split_lines("a\x0cb\u2028c\r\nd\re") == ["a\x0cb\u2028c\r\n", "d\r", "e"]
