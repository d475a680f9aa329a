"""Between a file's bytes and its text, without losing a byte."""

import codecs
import re
from dataclasses import dataclass

from stepstack.core.errors import InvalidReply

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_CODING = re.compile(
    rb"\A(?:[^\r\n]*(?:\r\n|\r|\n))??[ \t\f]*"
    rb"(?:#[^\r\n]*?coding[:=][ \t]*|<\?xml[^>\r\n]*encoding=[\"'])([-\w.]+)"
)
_SURROGATE = re.compile("[\ud800-\udfff]")
# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_WIDE_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)


@dataclass(frozen=True)
class Decoded:
    text: str
    """No BOM; line ends as they are. A byte that the encoding lacks is a lone surrogate."""
    encoding: str = "utf-8"
    bom: bytes = b""
    path: str = ""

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
    """Keeps the ends. Unlike `str.splitlines`, a form feed or U+2028 ends no line."""
    return _LINE.findall(text)


def with_lf(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def printable(text: str) -> str:
    """Undecodable bytes become U+FFFD."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def is_binary(data: bytes) -> bool:
    if b"\0" not in data:
        return False
    wide = _decode_wide(data, "")
    return wide is None or "\0" in wide.text


def decode(data: bytes, path: str = "") -> Decoded:
    """`decoded.encode(decoded.text) == data`, whatever the data."""
    if data.startswith(codecs.BOM_UTF8):
        return Decoded(data[3:].decode("utf-8", "surrogateescape"), "utf-8", data[:3], path)
    return _decode_wide(data, path) or _decode_declared(data, path) or _guess(data, path)


def readable(data: bytes, path: str = "") -> str:
    """For prompts, diffs and JSON: LF line ends, no BOM, no surrogates."""
    return printable(with_lf(decode(data, path).text))


def _decode_wide(data: bytes, path: str) -> Decoded | None:
    for mark, encoding in _WIDE_MARKS:
        if data.startswith(mark):
            try:
                text = data[len(mark) :].decode(encoding, "surrogatepass")
            except UnicodeDecodeError:
                continue
            return Decoded(text, encoding, mark, path)
    return None


def _decode_declared(data: bytes, path: str) -> Decoded | None:
    declared = _CODING.match(data[:1000])
    if declared is None:
        return None
    name = re.sub(r"-(unix|dos|mac)$", "", declared[1].decode())
    try:
        encoding = codecs.lookup(name).name.removesuffix("-sig")
        if declared[0].decode(encoding, "replace")[-len(declared[1]) :] != declared[1].decode():
            return None  # The line is not written in the encoding that it names.
        decoded = Decoded(data.decode(encoding, "surrogateescape"), encoding, b"", path)
        return decoded if decoded.encode(decoded.text) == data else None
    except (LookupError, ValueError, InvalidReply):
        return None


def _guess(data: bytes, path: str) -> Decoded:
    try:
        return Decoded(data.decode("utf-8"), path=path)
    except UnicodeDecodeError:
        text = data.decode("utf-8", "surrogateescape")
    stray = len(_SURROGATE.findall(text))
    well_formed = len(text) - len(text.encode("ascii", "ignore")) - stray
    if well_formed >= stray:
        return Decoded(text, path=path)
    return Decoded(data.decode("cp1252", "surrogateescape"), "cp1252", b"", path)
