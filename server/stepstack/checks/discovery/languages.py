"""Which toolchain reads a source file, judged by its suffix."""

from stepstack.syntax.grammars import suffix_of

_SUFFIXES = {
    "python": "py pyi pyw",
    "javascript": "js jsx mjs cjs ts tsx mts cts vue svelte astro",
    "go": "go",
    "rust": "rs",
    "c": "c h cc cpp cxx c++ hh hpp hxx cu m mm f f90 s asm pyx pxd",
    "java": "java kt scala groovy clj",
    "dotnet": "cs fs vb",
    "shell": "sh bash",
    "ruby": "rb",
    "php": "php",
    "swift": "swift",
    "elixir": "ex exs erl",
    "dart": "dart",
    "haskell": "hs",
    "ocaml": "ml mli",
    "zig": "zig",
    "other": "pl pm lua r jl nim el",
}
_FAMILIES = {suffix: name for name, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}

EVERY_FAMILY = frozenset(_SUFFIXES)
COMPILED = frozenset({"go", "rust", "c", "java", "dotnet", "swift", "haskell", "ocaml", "zig"})


def family_of(path: str) -> str | None:
    """Return the file's family of languages, or None if it is not source code."""
    return _FAMILIES.get(suffix_of(path))


def is_prose(path: str) -> bool:
    return suffix_of(path) in ("md", "markdown", "rst", "adoc")
