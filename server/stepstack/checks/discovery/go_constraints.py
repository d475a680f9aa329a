"""Tells which Go files the compiler leaves out on this machine."""

import platform
import re
import sys

_SYSTEMS = "aix android darwin dragonfly freebsd illumos ios js linux netbsd openbsd plan9 solaris"
_SYSTEMS += " wasip1 windows"
_PROCESSORS = "386 amd64 arm arm64 loong64 mips mips64 ppc64 ppc64le riscv64 s390x wasm"
_GO_NAMES = {"win32": "windows", "x86_64": "amd64", "aarch64": "arm64"}


def is_left_out(path: str, text: str) -> bool:
    """Return whether the file's name or its `//go:build` line is for another platform or a tag."""
    here = {_GO_NAMES.get(name, name) for name in (sys.platform, platform.machine().lower())}
    endings = path.rpartition("/")[2].removesuffix(".go").removesuffix("_test").split("_")[1:][-2:]
    if endings and endings[-1] not in _PROCESSORS.split():
        endings = endings[-1:]
    if set(endings) & {*_SYSTEMS.split(), *_PROCESSORS.split()} - here:
        return True
    line = re.search(r"^//go:build (.{1,500})", text.partition("\npackage ")[0], re.MULTILINE)
    tags = here | {"gc", "cgo"} | (set() if "windows" in here else {"unix"})
    return bool(line) and not _holds(line[1] if line else "", tags)


def _holds(expression: str, tags: set[str]) -> bool:
    text = re.sub(r"[\w.]+", lambda m: "01"[m[0] in tags or m[0].startswith("go1.")], expression)
    text = "".join(text.split())
    while inner := re.search(r"\(([^()]*)\)", text):
        text = text.replace(inner[0], _value(inner[1]))
    return _value(text) == "1"


def _value(text: str) -> str:
    """Return 0 or 1 for an expression of digits without brackets."""
    terms = text.replace("!0", "1").replace("!1", "0").split("||")
    return "01"[any("0" not in term for term in terms)]
