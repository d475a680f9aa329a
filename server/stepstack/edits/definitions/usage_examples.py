"""Tells a block's definitions from the usage example that often follows them."""

import re
from itertools import pairwise

from stepstack.edits.definitions.items import CodeItem, ParsedCode

_EXAMPLE_COMMENT = re.compile(
    r"\s*(?:#|//)+\s*(?:examples?|(?:sample )?usage|demo|test(?:ing)? (?:the|it|cases?|code))\b",
    re.IGNORECASE,
)


def is_constant(item: CodeItem) -> bool:
    return item.kind == "variable" and (item.name.isupper() or item.name.startswith("__"))


def is_guarded_import(item: CodeItem) -> bool:
    """Check for `if TYPE_CHECKING:`, or a `try` around an optional import."""
    return item.kind == "loose" and bool(item.children) and item.children[0].kind == "import"


def example_items(snippet: ParsedCode, file: ParsedCode) -> set[CodeItem]:
    """Return the block's loose statements, and the assignments that only they use."""
    definitions = [item for item in snippet.items if item.defines]
    needed = {word for item in definitions for word in snippet.words(item)}
    defined = {item.name for item in definitions}
    existing = {item.name for item in file.items}
    examples: set[CodeItem] = set()
    served: set[str] = set()
    under_comment = _announced(snippet)
    for item in reversed(snippet.items):
        announced = item in under_comment
        if item.kind == "variable":
            calls_block = bool(defined & set(re.findall(r"(\w+)\(", item.signature)))
            is_public = is_constant(item) or item.signature.startswith(("export", "module."))
            belongs = is_public or item.name in existing
            looks_like = announced or (not belongs and (calls_block or item.name in served))
            is_example = looks_like and item.name not in needed and not is_public
        elif item.kind == "main":
            is_example = announced and "main" not in existing
        else:
            is_example = item.kind == "loose" and not is_guarded_import(item)
        if is_example:
            examples.add(item)
        if not item.defines:
            (served if is_example else needed).update(snippet.words(item) - {item.name})
    return examples


def _announced(snippet: ParsedCode) -> set[CodeItem]:
    """Return the items that follow a definition and an `# Example` comment."""
    found: set[CodeItem] = set()
    after_definition = announced = False
    for above, item in pairwise(snippet.items):
        after_definition |= above.defines
        comments = map(_EXAMPLE_COMMENT.match, snippet.lines[above.stop : item.stop])
        announced = not item.defines and (announced or any(comments))
        if announced and after_definition:
            found.add(item)
    return found
