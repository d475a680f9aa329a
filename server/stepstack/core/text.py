"""Turns a file's bytes into text and back, without losing a byte."""

import codecs
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from stepstack.core.errors import InvalidReply

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_CODING = re.compile(
    rb"\A(?:[^\r\n]*(?:\r\n|\r|\n))??[ \t\f]*"
    rb"(?:(?:#|//|/\*|--|;|%|<!--)[^\r\n]*?coding[:=][ \t]*"
    rb"|<\?xml[^>\r\n]*encoding=[\"']|@charset \")([-\w.]+)"
)
_SURROGATE = re.compile("[\ud800-\udfff]")
# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_WIDE_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# What an undeclared file that is not UTF-8 may be in, commonest first.
_LEGACY = (
    *("cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949", "big5", "euc_jp", "koi8_r"),
    *("cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874"),
)


@dataclass(frozen=True)
class Decoded:
    """A file's text, with what it takes to write text back in the same way."""

    text: str
    """No BOM; line ends as they are. A byte that the encoding lacks is a lone surrogate."""
    encoding: str = "utf-8"
    bom: bytes = b""
    path: str = ""
    guessed: bool = False
    """Nothing declares the encoding, and the bytes are not UTF-8."""

    @property
    def readable(self) -> str:
        """The text for prompts, diffs and JSON: with LF line ends, and without surrogates."""
        return printable(with_lf(self.text))

    @property
    def newline(self) -> str:
        """The commonest line end."""
        crlf = self.text.count("\r\n")
        counts = {
            "\n": self.text.count("\n") - crlf,
            "\r\n": crlf,
            "\r": self.text.count("\r") - crlf,
        }
        return max(counts, key=counts.__getitem__)

    def encode(self, text: str) -> bytes:
        """Return the bytes for a new version of the text, or raise if they could be wrong."""
        if self.guessed and (added := [c for c in set(text) - set(self.text) if not c.isascii()]):
            path = self.path or "the file"
            raise InvalidReply(
                f"{path} is not UTF-8 and does not declare its encoding, so U+"
                f"{ord(min(added)):04X} cannot be added safely. Write it as an escape, or ask the "
                f"user to declare the encoding with a line such as `{_attribute_pattern(path)} "
                "encoding=cp1252` in .gitattributes."
            )
        wide = self.encoding.startswith(("utf-16", "utf-32"))
        try:
            return self.bom + text.encode(
                self.encoding, "surrogatepass" if wide else "surrogateescape"
            )
        except UnicodeEncodeError as error:
            character = error.object[error.start]
            raise InvalidReply(
                f"{self.path or 'The file'} is encoded in {self.encoding}, which cannot hold "
                f"U+{ord(character):04X}. Write that character as an escape, or leave it out."
            ) from None


def split_lines(text: str) -> list[str]:
    """Split into lines that keep their ends. A form feed or U+2028 does not end a line."""
    return _LINE.findall(text)


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def printable(text: str) -> str:
    """Replace each lone surrogate, which stands for an undecodable byte, with U+FFFD."""
    return _SURROGATE.sub("\ufffd", text) if _has_surrogates(text) else text


def _has_surrogates(text: str) -> bool:
    """Test by encoding the text, which is many times faster than a pattern."""
    try:
        return not (text.isascii() or text.encode())
    except UnicodeEncodeError:
        return True


def is_binary(data: bytes) -> bool:
    if b"\0" not in data:
        return False
    wide = _decode_wide(data, "")
    return wide is None or "\0" in wide.text


def decode(data: bytes, path: str = "", declared: str = "") -> Decoded:
    """Decode a file so that `decoded.encode(decoded.text) == data`, whatever the data.

    A byte order mark or a coding line decides first. Then comes UTF-8, if the data has such
    characters, and then `declared`, the encoding that the project gives for this file.
    """
    if data.startswith(codecs.BOM_UTF8):
        return Decoded(data[3:].decode("utf-8", "surrogateescape"), "utf-8", data[:3], path)
    if marked := _decode_wide(data, path) or _decode_by_coding_line(data, path):
        return marked
    text = data.decode("utf-8", "surrogateescape")
    is_utf8 = not _has_surrogates(text)
    if declared and (text.isascii() or not is_utf8) and (found := _exactly(data, declared, path)):
        return found
    if is_utf8:
        return Decoded(text, path=path)
    encoding = _guess(b"\n".join(line for line in data.splitlines() if not line.isascii()))
    return _exactly(data, encoding, path, guessed=True) or Decoded(text, path=path, guessed=True)


def decode_versions(versions: Iterable[bytes], path: str = "", declared: str = "") -> list[Decoded]:
    """Decode versions of one file with one guess, so that equal bytes give equal text."""
    found = [(data, decode(data, path, declared)) for data in versions]
    guess = next((decoded.encoding for _, decoded in found if decoded.guessed), "")
    return [
        (_exactly(data, guess, path, guessed=True) or decoded) if decoded.guessed else decoded
        for data, decoded in found
    ]


def readable(data: bytes, path: str = "", declared: str = "") -> str:
    """Return a file's text for prompts, diffs and JSON: LF line ends, no BOM, no surrogates."""
    return decode(data, path, declared).readable


def is_plain_text(data: bytes) -> bool:
    """Whether any editor would save this file with the same bytes."""
    if is_binary(data):
        return False
    decoded = decode(data)
    text = decoded.text
    return decoded.encoding == "utf-8" and printable(text) == text and has_one_line_end(text)


def has_one_line_end(text: str) -> bool:
    return Decoded(text).newline != "\r" and with_line_ends_of(text, text) == text


def with_line_ends_of(model: str, text: str) -> str:
    return with_lf(text).replace("\n", Decoded(model).newline)


def _attribute_pattern(path: str) -> str:
    return f'"/{path}"' if " " in path else f"/{path}"


def _decode_wide(data: bytes, path: str) -> Decoded | None:
    for mark, encoding in _WIDE_MARKS:
        if data.startswith(mark):
            try:
                text = data[len(mark) :].decode(encoding, "surrogatepass")
            except UnicodeDecodeError:
                continue
            return Decoded(text, encoding, mark, path)
    return None


def _decode_by_coding_line(data: bytes, path: str) -> Decoded | None:
    line = _CODING.match(data[:1000])
    if line is None:
        return None
    name = line[1].decode()
    decoded = _exactly(data, re.sub(r"-(unix|dos|mac)$", "", name), path)
    # The line must be written in the encoding that it names.
    return decoded if decoded and name in decoded.text[: line.end()] else None


def _exactly(data: bytes, name: str, path: str, *, guessed: bool = False) -> Decoded | None:
    """Decode in the named encoding. Return None if it is unknown, or would change a byte."""
    try:
        encoding = codecs.lookup(name).name.removesuffix("-sig")
        text = data.decode(encoding, "surrogateescape")
        is_exact = Decoded(text, encoding).encode(text) == data
    except (LookupError, ValueError, InvalidReply):
        return None
    return Decoded(text, encoding, b"", path, guessed) if is_exact else None


@lru_cache(maxsize=16)
def _guess(lines: bytes) -> str:
    """Return the likeliest encoding, or "". Pass no ASCII lines, which would hide the evidence."""
    from charset_normalizer import from_bytes

    matches = from_bytes(lines, cp_isolation=list(_LEGACY))
    best = min(sorted(matches, key=lambda match: _LEGACY.index(match.encoding)), default=None)
    return best.encoding if best else ""
