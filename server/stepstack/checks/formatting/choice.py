"""Decides which formatter a file has. Only the folders above the file are looked at."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from stepstack.checks.discovery.config_files import configuration, manifest, table
from stepstack.checks.discovery.gates import Gate
from stepstack.checks.discovery.packages import folders_above, npm_dependencies
from stepstack.syntax.grammars import suffix_of
from stepstack.workspace.snapshot import Snapshot

_PRETTIER_SUFFIXES = (
    "js jsx mjs cjs ts tsx mts cts vue svelte astro json jsonc json5 css scss less html md mdx "
    "yaml yml graphql"
)
_TOOLS = {
    **dict.fromkeys(_PRETTIER_SUFFIXES.split(), ("prettier",)),
    **dict.fromkeys(("py", "pyi"), ("ruff format", "black")),
    "go": ("gofmt",),
    "rs": ("cargo fmt",),
}
_WRITTEN_BY_TOOLS = ("-lock.json", "-lock.yaml", "shrinkwrap.json", ".min.js", ".min.css")
_SCRIPTS = ("js", "cjs", "mjs", "ts", "cts", "mts")
_PRETTIER_FILES = (
    ".prettierrc",
    *(f".prettierrc.{suffix}" for suffix in ("json", "json5", "yaml", "yml", "toml", *_SCRIPTS)),
    *(f"prettier.config.{suffix}" for suffix in _SCRIPTS),
)
_REQUIREMENTS = ("pyproject.toml", "requirements.txt", "requirements-dev.txt")
_NEEDS_BLACK = re.compile(r"""(?m)(?:^|["'])black\s*(?:$|["'\[=<>~])""")
_MANIFESTS = ("pyproject.toml", "setup.py", "package.json", "Cargo.toml", "go.mod")


@dataclass(frozen=True)
class Formatter:
    gate: Gate
    """The tool, the folder that it runs in, and the project's arguments for it."""
    package: str
    """The folder of the file's package, which may have a version of its own."""
    certain: bool = True
    """False if the project has the tool, but nothing says that it formats with it."""
    otherwise: "Formatter | None" = None
    """The one to try on files that were not clean by this one."""

    @property
    def program(self) -> str:
        return "rustfmt" if self.gate.name == "cargo fmt" else self.gate.name.split()[0]


def may_have_formatter(path: str) -> bool:
    return suffix_of(path) in _TOOLS and not path.endswith(_WRITTEN_BY_TOOLS)


def formatter_for(tree: Snapshot, path: str, gates: Sequence[Gate]) -> Formatter | None:
    """Return the formatter that a hook or CI holds the file to, or else the one configured."""
    tools = _TOOLS[suffix_of(path)]
    package = _nearest(tree, path, _MANIFESTS) or ""
    named = [gate for gate in gates if gate.name in tools and path.startswith(gate.folder)]
    found: Formatter | None
    if covering := [gate for gate in named if gate.covers(path)]:
        found = Formatter(max(covering, key=lambda gate: len(gate.folder)), package)
    else:
        found = _configured(tree, path, tools[0], package)
        if found and any(gate.hook and gate.name == found.gate.name for gate in named):
            return None  # The project's hook leaves this file out.
    return None if found and found.program == "black" and _black_skips(tree, path) else found


def _configured(tree: Snapshot, path: str, tool: str, package: str) -> Formatter | None:
    if tool == "ruff format":
        return _for_python(tree, path, package)
    if tool == "prettier":
        return _for_prettier(tree, path, package)
    if _nearest(tree, path, ("go.mod" if tool == "gofmt" else "Cargo.toml",)) is None:
        return None
    certain = tool == "gofmt" or _nearest(tree, path, ("rustfmt.toml", ".rustfmt.toml")) is not None
    return Formatter(Gate(tool, package), package, certain)


def _for_python(tree: Snapshot, path: str, package: str) -> Formatter | None:
    likely = None
    for folder in folders_above(path):
        ruff = configuration(tree, "ruff", folder)
        if any("format" in table(settings) for settings in ruff.values()):
            return Formatter(Gate("ruff format", folder), package)
        if "black" in table(manifest(tree, folder + "pyproject.toml"), "tool"):
            return Formatter(Gate("black", folder), package)
        lists = (folder + name for name in _REQUIREMENTS if folder + name in tree.paths)
        has_black = any(_NEEDS_BLACK.search(tree.peek_text(each)) for each in lists)
        if not likely:
            # Many projects use ruff only as a linter, and some need Black only as a library.
            likely = Formatter(Gate("ruff format", folder), package, False) if ruff else None
            if has_black:
                likely = Formatter(Gate("black", folder), package, False, otherwise=likely)
    return likely


def _for_prettier(tree: Snapshot, path: str, package: str) -> Formatter | None:
    folder, certain = None, False
    for above in folders_above(path):
        npm = manifest(tree, above + "package.json")
        certain = "prettier" in npm or any(above + name in tree.paths for name in _PRETTIER_FILES)
        if certain or (folder is None and "prettier" in npm_dependencies(npm)):
            folder = above
        if certain:
            break
    if folder is None:
        return None
    # Prettier reads only the ignore file of the folder that it runs in.
    ignoring = _nearest(tree, path, (".prettierignore",))
    return Formatter(Gate("prettier", folder if ignoring is None else ignoring), package, certain)


def _black_skips(tree: Snapshot, path: str) -> bool:
    """Apply Black's exclusions, which Black itself ignores for a file that is named to it."""
    for folder in folders_above(path):
        settings = table(manifest(tree, folder + "pyproject.toml"), "tool", "black")
        for key, pattern in settings.items():
            if key.replace("_", "-") in ("exclude", "extend-exclude") and isinstance(pattern, str):
                with suppress(re.error):  # Black will say so.
                    flags = re.VERBOSE if "\n" in pattern else 0
                    if pattern and re.search(pattern, "/" + path.removeprefix(folder), flags):
                        return True
        if settings:
            break
    return False


def _nearest(tree: Snapshot, path: str, names: Sequence[str]) -> str | None:
    holding = (f for f in folders_above(path) if any(f + name in tree.paths for name in names))
    return next(holding, None)
