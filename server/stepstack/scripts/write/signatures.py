"""Lists the signatures of the project's public functions that match a request."""

import ast
import re
from collections.abc import Iterator

from stepstack.context.index.bm25 import best_first, score_texts
from stepstack.scripts.entrypoints.catalog import module_name
from stepstack.scripts.entrypoints.expressions import parameters
from stepstack.scripts.entrypoints.project_sources import Sources
from stepstack.scripts.entrypoints.symbols import Definition, Symbols
from stepstack.scripts.write.usage import shortened

_PRIVATE = re.compile(r"(?:^|/)(?:tests?/|test_|docs?/|\.|conftest|setup\.py|__main__|cli\.py)")
_MODULES_READ = 12
_EXPORTED_BONUS = 1.5


def signatures(sources: Sources, request: str) -> list[str]:
    """Return one line for each public function and method, best match first.

    A definition that a package exports is listed under the package's name for it.
    """
    tree = sources.tree
    paths = [p for p in sorted(tree.paths) if p.endswith(".py") and not _PRIVATE.search(p)]
    paths = [path for path in paths if tree.visible(path)]
    relevance = score_texts(request, [f"{path} {sources.text(path)[:30_000]}" for path in paths])
    packages = [
        p for p in paths if p.endswith("/__init__.py") and "." not in module_name(sources, p)
    ]
    chosen = [*packages[:4], *(paths[i] for i in best_first(relevance)[:_MODULES_READ])]
    symbols = Symbols(sources, sources.roots(""))
    found: dict[tuple[str, str], tuple[str, Definition, bool]] = {}
    for path in dict.fromkeys(chosen):
        name = module_name(sources, path)
        module = symbols.module(name)
        for member in symbols.names(module) if module else ():
            symbol = symbols.member(module, member) if module else None
            if symbol and symbol.node and (symbol.path == path or path in packages):
                entry = (f"{name}.{member}", symbol.node, path in packages)
                found.setdefault((symbol.path, symbol.node.name), entry)
    lines = [
        (line, exported) for name, node, exported in found.values() for line in _lines(name, node)
    ]
    relevance = score_texts(request, [line for line, _ in lines])
    weights = [
        (score + 0.1) * (_EXPORTED_BONUS if exported else 1)
        for score, (_, exported) in zip(relevance, lines, strict=True)
    ]
    return [lines[position][0] for position in best_first(weights)]


def _lines(name: str, node: Definition) -> Iterator[str]:
    if not isinstance(node, ast.ClassDef):
        yield _line(name, node, node, skip=0)
        return
    methods = [each for each in node.body if isinstance(each, ast.FunctionDef)]
    for method in methods:
        decorators = {ast.unparse(each) for each in method.decorator_list}
        if method.name == "__init__":
            yield _line(name, method, node, skip=1)
        elif not method.name.startswith("_") and decorators <= {"staticmethod", "classmethod"}:
            owner = name if decorators else f"{name}(...)"
            yield _line(f"{owner}.{method.name}", method, method, "staticmethod" not in decorators)


def _line(
    name: str, function: ast.FunctionDef | ast.AsyncFunctionDef, documented: Definition, skip: int
) -> str:
    shown = [
        parameter.arg + (f"={ast.unparse(default)[:20]}" if default else "")
        for parameter, default in parameters(function.args)[skip:]
    ]
    shown += [f"**{function.args.kwarg.arg}"] if function.args.kwarg else []
    returns = f" -> {ast.unparse(function.returns)}" if function.returns else ""
    summary = shortened((ast.get_docstring(documented) or "").partition("\n\n")[0], 16)
    return f"{name}({', '.join(shown)}){returns}" + (f"  # {summary}" if summary else "")
