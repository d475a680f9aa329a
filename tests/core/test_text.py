import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from stepstack.core.errors import InvalidReply
from stepstack.core.text import decode, decode_versions, is_binary, readable, split_lines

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


@pytest.mark.parametrize(
    ("comment", "encoding"),
    [
        ("año, señor, también", "cp1252"),
        ("Zażółć gęślą jaźń, proszę", "cp1250"),
        ("Размер окна при первом запуске программы", "cp1251"),
        ("日本語のコメントです。これはテストです", "shift_jis"),
        ("读取烤箱的温度并显示在屏幕上", "gbk"),
    ],
)
def test_a_little_legacy_text_among_much_code(comment, encoding):
    text = "x = 1\n" * 2000 + f"# {comment}\n" + "y = 2\n" * 3000
    assert readable(text.encode(encoding)) == text


@pytest.mark.parametrize(
    "line", ["// coding: koi8-r", "; -*- coding: koi8-r -*-", '@charset "koi8-r";']
)
def test_a_coding_line_in_other_languages(line):
    decoded = decode(f"{line}\nда\n".encode("koi8-r"))
    assert (decoded.encoding, decoded.guessed) == ("koi8-r", False)


def test_a_guessed_encoding_takes_only_characters_that_the_file_has():
    decoded = decode(b"caf\xe9\n", "a b.csv")
    assert decoded.encode("thé\n") == b"th\xe9\n"
    with pytest.raises(InvalidReply, match=r'U\+00E8.*`"/a b.csv" encoding=cp1252` in .gitattr'):
        decoded.encode("crème\n")


def test_versions_of_a_file_share_one_guess():
    old = b"# \xf1\n"
    new = old + "Zażółć gęślą jaźń, proszę\n".encode("cp1250")
    assert decode(old).encoding != decode(new).encoding
    before, after = decode_versions([old, new])
    assert after.text.startswith(before.text)
