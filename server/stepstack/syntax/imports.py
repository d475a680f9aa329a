"""Finds Python's imports without parsing, so that it is fast and works on broken files."""

import re
from collections.abc import Iterator

_IMPORT = re.compile(
    r"(?:\bfrom[ \t]++([\w.]++)[ \t]++|^[ \t]*+)import\b[ \t]*+"
    r"(\([^()]*+\)|(?:[^\n#;\\]++|\\\n)*+)",
    re.MULTILINE,
)
_NAME = re.compile(r"(?:^|[,(])[\s\\]*+([\w.]++|\*)(?:\s++as\s++(\w+))?")


def python_imports(path: str, code: str) -> Iterator[tuple[str, list[str]]]:
    """Yield each name that an import binds, with the parts of the dotted name that it stands for.

    A relative import is resolved from `path`. `import a.b` binds both `a.b` and `a`.
    """
    for module, names in _IMPORT.findall(code):
        level = len(module) - len(module.lstrip("."))
        base = [*(path.split("/")[:-level] if level else ()), *filter(None, module.split("."))]
        for name, alias in _NAME.findall(re.sub(r"#.*", "", names)):
            parts = name.split(".")
            yield alias or name, [*base, *parts]
            if len(parts) > 1 and not alias:
                yield parts[0], parts[:1]
