"""The tools with which a model reads and searches the project."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from stepstack.context import look
from stepstack.context.images import image_from, is_image
from stepstack.context.search_filter import SearchFilter
from stepstack.core.errors import InvalidReply
from stepstack.core.tokens import estimate_tokens
from stepstack.syntax.notebooks import is_notebook
from stepstack.tools.long_output import LONGEST_LINE, output_number
from stepstack.tools.notebook_notes import notebook_notes
from stepstack.tools.tool_protocol import (
    INTEGER,
    STRING,
    Effect,
    Tool,
    ToolArguments,
    ToolContext,
    ToolSpec,
)
from stepstack.workspace.snapshot import Snapshot

MOST_CONTEXT = 40
_MATCH = re.compile(r"(.+?):(\d+): ")


class ReadTool(Tool):
    spec = ToolSpec(
        "read",
        "Read a file as numbered lines: all of it, lines start to end, or one definition. "
        "Also shows an image.",
        {"path": STRING, "start": INTEGER, "end": INTEGER, "symbol": STRING},
        required=("path",),
        callers=("model",),
    )

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        written = arguments["path"]
        if (number := output_number(written)) is not None:
            if (output := context.output(number)) is None:
                raise InvalidReply(f"There is no {written}. Use the name that a result gave.")
            return Effect(_numbered_range(written, output.split("\n"), arguments, context)[0])
        path = tree.resolve(written)
        if is_image(path) and tree.visible(path) and (data := tree.read(path)) is not None:
            return Effect(f"The image {path}.", images=(image_from(path, data),))
        source = look.source_at(tree, written)
        lines, path = source.text.removesuffix("\n").split("\n"), source.path
        if not source.text:
            return Effect(f"{path} is empty.", file_read=path)
        if symbol := arguments.get("symbol"):
            found = look.definitions_named(source, symbol)
            parts = (numbered(lines, each.first, each.last) for each in found)
            return Effect("\n...\n".join(parts), touched=(path,))
        text, first, last = _numbered_range(path, lines, arguments, context)
        if is_notebook(path):
            text += notebook_notes(tree, path, text, context.result_tokens)
        known = context.lines_read(path)
        if first <= known + 1 and all(
            len(line) <= LONGEST_LINE for line in lines[first - 1 : last]
        ):
            known = max(known, last)
        if known >= len(lines):
            return Effect(text, file_read=path)
        return Effect(text, read_up_to=known, touched=(path,))


@dataclass
class SearchTool(Tool):
    seen: SearchFilter = field(default_factory=SearchFilter)
    spec = ToolSpec(
        "search",
        "Search the files, or those that match glob, for a regular expression. "
        "Gives path:line: text.",
        {"pattern": STRING, "glob": STRING, "context": INTEGER | {"description": "lines"}},
        required=("pattern",),
        callers=("model",),
    )

    def run(self, arguments: ToolArguments, tree: Snapshot, context: ToolContext) -> Effect:
        glob = arguments.get("glob")
        paths = look.files(tree, glob) if glob else None
        if paths == []:
            return Effect(f"No file matches {glob}.")
        matches = look.search(tree, arguments["pattern"], context.cancel, paths, self.seen)
        if (around := min(arguments.get("context", 0), MOST_CONTEXT)) > 0 and matches:
            return Effect(_with_context(tree, matches, around))
        return Effect("\n".join(matches) or "No match.")


def _with_context(tree: Snapshot, matches: list[str], around: int) -> str:
    """Return each file's matching lines among their neighbours, numbered as `read` shows them."""
    by_path: dict[str, list[range]] = {}
    for found in filter(None, map(_MATCH.match, matches)):
        at = int(found[2])
        by_path.setdefault(found[1], []).append(range(at - 1, at))
    parts = []
    for path, places in by_path.items():
        lines = tree.peek_text(path).removesuffix("\n").split("\n")
        ranges = merged_ranges(places, around, len(lines))
        parts.append(f"{path}\n" + "\n...\n".join(numbered(lines, *each) for each in ranges))
    return "\n\n".join(parts)


def merged_ranges(places: Iterable[range], around: int, total: int) -> list[tuple[int, int]]:
    """Widen places, which count from 0, into ranges of lines that do not touch each other."""
    ranges: list[tuple[int, int]] = []
    for place in places:
        first, last = max(place.start + 1 - around, 1), min(place.stop + around, total)
        if ranges and first <= ranges[-1][1] + 1:
            first = ranges.pop()[0]
        ranges.append((first, last))
    return ranges


def numbered(lines: list[str], first: int, last: int) -> str:
    """Return lines `first` to `last`, counted from 1, each after its number and a tab."""
    shown = enumerate(lines[first - 1 : last], first)
    return "\n".join(f"{number}\t{_cut(line)}" for number, line in shown)


def _cut(line: str) -> str:
    more = len(line) - LONGEST_LINE
    return f"{line[:LONGEST_LINE]}[{more:,} more characters]" if more > 0 else line


def _numbered_range(
    name: str, lines: list[str], arguments: ToolArguments, context: ToolContext
) -> tuple[str, int, int]:
    """Return as much of the range as fits in a result, with its first and last line."""
    first, wanted = max(arguments.get("start", 1), 1), arguments.get("end", 0)
    end = min(wanted, len(lines)) if wanted > 0 else len(lines)
    if first > end:
        raise InvalidReply(
            f"{name} has {len(lines)} lines, so lines {first} to {end} are no range of it."
        )
    last, room = first, context.result_tokens - 100
    tokens = characters = 0
    for number in range(first, end + 1):
        line = f"\n{number}\t{_cut(lines[number - 1])}"
        tokens, characters = tokens + estimate_tokens(line), characters + len(line)
        if tokens > room or characters > 4 * room:
            break
        last = number
    text = numbered(lines, first, last)
    if first == 1 and last == len(lines):
        return text, first, last
    rest = f" Go on with start={last + 1}." if last < end else ""
    return f"{text}\n[Lines {first} to {last} of {len(lines)}.{rest}]", first, last
