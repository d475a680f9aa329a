"""Reads, searches and lists a project. A bad argument is rejected with its near misses."""

import re
from collections.abc import Iterable
from difflib import get_close_matches
from functools import partial
from pathlib import PurePosixPath

from stepstack.context.index.file_terms import LARGEST_FILE
from stepstack.context.index.kinds import is_code, is_opaque, module_parts
from stepstack.context.index.project_index import Index
from stepstack.context.index.query import Query
from stepstack.context.index.references import users_of
from stepstack.context.render.targets import meant_by
from stepstack.context.search_filter import SearchFilter
from stepstack.context.source import Source, open_source
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import InvalidReply
from stepstack.core.text import is_binary
from stepstack.syntax.outline import Definition, walk
from stepstack.workspace.snapshot import Snapshot

_MOST_MATCHES = 5000
_LONGEST_MATCH = 200
_SECONDS_A_FILE = 1.5
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")


def read(tree: Snapshot, path: str, symbol: str | None = None) -> str:
    """Return a file's text, or only that of the definitions with this name."""
    source = source_at(tree, path)
    if not symbol:
        return source.text
    found = definitions_named(source, symbol)
    return "\n\n".join(source.between(each.first, each.last) for each in found) + "\n"


def definitions_named(source: Source, symbol: str) -> list[Definition]:
    found = meant_by(source, _parts(symbol))
    if not found:
        names = [each.qualified for each in walk(source.definitions)]
        hint = _nearest(symbol, names) or (names and f" It has {', '.join(names[:20])}.") or ""
        raise InvalidReply(f"{source.path} does not define `{symbol}`.{hint}")
    return [each for each in found if each.qualified == symbol] or found


def search(
    tree: Snapshot,
    regex: str,
    cancel: CancelToken,
    paths: Iterable[str] | None = None,
    seen: SearchFilter | None = None,
) -> list[str]:
    """Return each matching line as `path:line: text`. `seen` makes later searches fast."""
    import regex as engine  # Unlike `re`, it can give up on a pattern that never finishes.

    try:
        pattern = engine.compile(regex, engine.MULTILINE)
    except (engine.error, RecursionError, OverflowError) as error:
        raise InvalidReply(
            f"`{regex}` is not a regular expression ({error}). Escape brackets with a backslash."
        ) from None
    matches: dict[tuple[str, int], str] = {}
    paths = tree.paths if paths is None else paths
    for path, text in (seen or SearchFilter()).texts(tree, regex, paths, partial(_peek, tree)):
        cancel.check()
        number, counted = 1, 0
        try:
            for found in pattern.finditer(text, timeout=_SECONDS_A_FILE) if text else ():
                at = min(found.start(), len(text) - 1)
                number, counted = number + text.count("\n", counted, at), at
                if (path, number) not in matches:
                    matches[path, number] = _line_at(text, at)
                if len(matches) > _MOST_MATCHES:
                    raise InvalidReply(f"`{regex}` matches over {_MOST_MATCHES} lines. Narrow it.")
        except TimeoutError:
            raise InvalidReply(
                f"`{regex}` takes too long on {path}. Use a simpler pattern."
            ) from None
    return [f"{path}:{number}: {line}" for (path, number), line in matches.items()]


def files(tree: Snapshot, glob: str) -> list[str]:
    """List the files that match a .gitignore pattern, which may also hold `{a,b}`."""
    from pathspec import GitIgnoreSpec

    written = glob.strip()
    if not written or written.startswith("!") or ".." in written.split("/"):
        raise InvalidReply(
            f"`{glob}` is not a pattern inside the project. Write one like `src/**/*.py`."
        )
    try:
        spec = GitIgnoreSpec.from_lines(_expanded("*" if written in (".", "./") else written))
    except (ValueError, re.error) as error:
        raise InvalidReply(
            f"`{glob}` is not a pattern ({error}). Write one like `**/*.py`."
        ) from None
    return sorted(path for path in tree.paths if spec.match_file(path) and tree.visible(path))


def references(index: Index, tree: Snapshot, symbol: str, cancel: CancelToken) -> list[str]:
    """List the code files that use a definition or a module; its own file only if it does."""
    parts = _parts(symbol)
    name = parts[-1]
    definers = [s for path in index.defining(tree, name, cancel) if (s := open_source(tree, path))]
    homes = [(source.path, each) for source in definers for each in meant_by(source, parts)]
    modules = [] if homes else [p for p in tree.paths if module_parts(p)[-len(parts) :] == parts]
    # A package may pass a name on with `import *`, and so without mentioning it.
    packages = {f"{up}/__init__.py" for path, _ in homes for up in PurePosixPath(path).parents}
    sources = []
    for path in sorted({*index.mentioning(tree, name, cancel), *packages}):
        cancel.check()
        text = _peek(tree, path) if is_code(path) and path in tree.paths else ""
        if name in text or path in packages:
            sources.append(Source(path, text))
    users = users_of(name, homes, modules, sources, cancel)
    if not homes and not modules and (not users or any(s.named(name) for s in definers)):
        likely = index.rank(tree, Query(" ".join(parts)), cancel)[:10]
        hint = _nearest(symbol, _full_names(tree, [*(s.path for s in definers), *likely]))
        raise InvalidReply(
            f"The project does not define `{symbol}`.{hint} `search` finds any text."
        )
    return users


def source_at(tree: Snapshot, written: str) -> Source:
    """Open the file that a model named, or say why it cannot be read."""
    path = tree.resolve(written)
    if source := open_source(tree, path):
        return source
    if not tree.visible(path):
        raise InvalidReply(f"{path} is ignored or may hold secrets, so it cannot be read.")
    if path in tree.paths:
        raise InvalidReply(f"{path} is binary or too large, so it cannot be read.")
    if any(other.startswith(f"{path}/") for other in tree.paths):
        raise InvalidReply(f'{path} is a folder. List it with files("{path}/**").')
    hint = _nearest(path, filter(tree.visible, tree.paths), "/")
    raise InvalidReply(f"There is no file {path}.{hint}")


def _peek(tree: Snapshot, path: str) -> str:
    if is_opaque(path) or tree.size(path) > LARGEST_FILE or not tree.visible(path):
        return ""
    data = tree.peek(path)
    return "" if not data or is_binary(data) else tree.as_text(path, data)


def _line_at(text: str, at: int) -> str:
    start = max(text.rfind("\n", 0, at) + 1, at - _LONGEST_MATCH // 2)
    return text[start : start + _LONGEST_MATCH].partition("\n")[0].strip()


def _expanded(glob: str) -> list[str]:
    patterns = [glob[1:] if glob.startswith("./") else glob]
    while len(patterns) < 100 and (braces := _BRACES.search(patterns[0])):
        whole = patterns.pop(0)
        patterns += (whole.replace(braces[0], option, 1) for option in braces[1].split(","))
    return patterns


def _parts(symbol: str) -> list[str]:
    """Split a name such as `shop.cart.total`, `total()`, `shop/cart.py:total` or `Cart::add`."""
    parts = re.findall(r"\w+", re.sub(r"\.\w+(?=:)|\.py$|\(.*", "", symbol))
    if not parts:
        raise InvalidReply(f"`{symbol}` is not a name. Write one like `shop.cart.total`.")
    return parts


def _full_names(tree: Snapshot, paths: Iterable[str]) -> list[str]:
    return [
        ".".join([*module_parts(path), each.qualified])
        for path in dict.fromkeys(paths)
        if (source := open_source(tree, path))
        for each in walk(source.definitions)
    ]


def _nearest(wanted: str, names: Iterable[str], separator: str = ".") -> str:
    """Suggest names by their last part, since a wrong folder or module is the usual mistake."""
    by_ending: dict[str, list[str]] = {}
    for name in sorted(names):
        by_ending.setdefault(name.rpartition(separator)[2], []).append(name)
    endings = get_close_matches(wanted.rpartition(separator)[2], by_ending, cutoff=0.7)
    close = [name for ending in endings for name in by_ending[ending]][:5]
    return f" Did you mean {' or '.join(close)}?" if close else ""
