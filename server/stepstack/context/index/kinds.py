"""Classifies files. A file's kind decides how much of it is indexed and how high it ranks."""

import re
from enum import Enum
from functools import lru_cache

from stepstack.syntax.grammars import suffix_of
from stepstack.syntax.test_files import is_test_file


class Kind(Enum):
    SOURCE = "source"
    TEST = "test"
    PROSE = "prose"
    DATA = "data"
    """Configuration, templates, fixtures and anything unknown."""
    SECONDARY = "borrowed"
    """Vendored, built or example code."""
    OPAQUE = "opaque"
    """Binary, minified or translated: never indexed."""


def _suffixes(text: str) -> frozenset[str]:
    return frozenset(text.split())


_CODE = _suffixes(
    "py pyi pyx pxd js jsx mjs cjs ts tsx mts cts vue svelte go rs java kt kts scala groovy c h cc "
    "cpp cxx hh hpp hxx cu m mm cs fs swift rb php pl pm lua r jl dart ex exs erl hs ml clj el "
    "vim zig nim sh bash zsh ps1 sql proto tf ipynb"
)
_PROSE = _suffixes("md markdown mdx rst txt adoc tex org")
_OPAQUE = _suffixes(
    "png jpg jpeg gif ico bmp tif tiff webp svg psd pdf eps ps ttf otf woff woff2 eot mp3 mp4 wav "
    "ogg mov avi zip gz tgz bz2 xz zst 7z tar jar whl egg so dylib dll exe a o obj lib class pyc "
    "pyo pyd wasm bin dat db sqlite sqlite3 pkl pickle npy npz h5 hdf5 pt pth onnx gguf "
    "safetensors parquet po pot mo xlf xliff map lock sum doc docx xls xlsx ppt pptx"
)
_OPAQUE_NAMES = (".min.js", ".min.css", "-lock.json", "-lock.yaml")
_SECONDARY = re.compile(
    r"(?:^|/)(?:_?vendor(?:ed)?|third_?party|node_modules|site-packages|externals?|extern)/"
    r"|^(?:docs?|examples?|samples?|benchmarks?|build|dist)/|_pb2(?:_grpc)?\.py$|\.pb\.go$"
)
_PROSE_NAME = re.compile(r"README|LICEN[CS]E|COPYING|AUTHORS|CHANGE|NEWS|NOTICE|PKG-INFO")
_CHANGELOG = re.compile(r"(?:^|/)(?:change(?:s|log)|news|history)(?:\.(?:md|rst|txt))?$", re.I)


def is_changelog(path: str) -> bool:
    return bool(_CHANGELOG.search(path))


def is_code(path: str) -> bool:
    return suffix_of(path) in _CODE


def is_opaque(path: str) -> bool:
    return path.rpartition(".")[2].lower() in _OPAQUE or path.endswith(_OPAQUE_NAMES)


@lru_cache(maxsize=8192)
def kind_of(path: str) -> Kind:
    name, suffix = path.rpartition("/")[2], suffix_of(path)
    if is_opaque(path):
        return Kind.OPAQUE
    if suffix not in _CODE:
        return Kind.PROSE if suffix in _PROSE or _PROSE_NAME.match(name) else Kind.DATA
    if is_test_file(path):
        return Kind.TEST
    return Kind.SECONDARY if _SECONDARY.search(path) else Kind.SOURCE


def module_parts(path: str) -> list[str]:
    """Return a module's names: `["shop", "cart"]` for `shop/cart.py` or its `__init__.py`."""
    *folders, name = path.split("/")
    bare = name.rpartition(".")[0] or name
    return folders if folders and bare in ("__init__", "index", "mod") else [*folders, bare]
