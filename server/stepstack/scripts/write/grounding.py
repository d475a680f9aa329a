"""What a model is shown of the repository, so that it need not invent files and options."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import islice

from stepstack.core.cancel import CancelToken
from stepstack.core.tokens import estimate_tokens
from stepstack.scripts.check.script_checker import ScriptChecker
from stepstack.scripts.entrypoints.catalog import EntryPoint, entry_points
from stepstack.scripts.entrypoints.documents import documented_commands, passages
from stepstack.scripts.entrypoints.interface import Interface
from stepstack.scripts.entrypoints.sources import Sources
from stepstack.scripts.write.api import signatures
from stepstack.scripts.write.relevance import best_first, scores, shared_words
from stepstack.scripts.write.report import Language
from stepstack.scripts.write.usage import leaves, searchable, shortened, usage

_ENTRY_POINTS_READ = 12
_EXAMPLES_TRIED = 12
_ROOMY = 1500
_USAGE_TEXT = re.compile(r'(?is)"""\\?\s*([^"]{0,300}usage:.*?)"""')
_FILE_NAME = re.compile(r"[\w./-]*\w\.[A-Za-z]\w*")
_KIND_WEIGHTS = {"console": 2.0, "python": 1.0, "shell": 0.7, "task": 0.7}
_PYTHON_CODE = re.compile(r">>> |^\s*(?:import \w|from [\w.]+ import )", re.MULTILINE)


@dataclass(frozen=True)
class Way:
    """One thing that can be run: an entry point, or one of its sub-commands."""

    command: str
    entry: EntryPoint
    interface: Interface | None
    summary: str

    @property
    def text(self) -> str:
        """What a request is compared with."""
        details = searchable(self.interface) if self.interface else ""
        return f"{self.command} {self.summary} " * 3 + details


@dataclass(frozen=True)
class Grounding:
    language: Language
    nearest: tuple[str, ...]
    commands: list[str]
    others: list[str]
    signatures: list[str]
    examples: list[str]
    passages: list[str]
    files: list[str]


@dataclass(frozen=True)
class Repository:
    sources: Sources
    checker: ScriptChecker
    is_installed: Callable[[str], bool]
    cancel: CancelToken

    def ground(self, request: str, language: Language | None, budget: int) -> Grounding:
        """Each section may use its share of the tokens that those before it left."""
        ways = self._ways(request)
        language = language or ("bash" if ways else "python")
        nearest = tuple(way.command for way in ways[:5])
        purse = _Purse(budget)
        files = purse.take(self._files(request), 0.15)
        if language == "python":
            api = purse.take(signatures(self.sources, request), 0.6)
            prose = purse.take(self._passages(request, 2 + budget // 600, python=True), 1)
            return Grounding(language, nearest, [], [], api, [], prose, files)
        commands: list[str] = []
        # A small model is led astray by whatever else it is shown.
        topic = _FILE_NAME.sub(" ", request)
        related = [
            way
            for way in ways
            if way is ways[0]
            or way.entry.kind == "console"
            or shared_words(topic, way.text)
            or budget > _ROOMY
        ]
        for way in related[: 2 + budget // 600]:
            room = int(purse.left * (0.35 if commands else 0.7))
            if commands and room < 70:
                break
            commands.append(purse.spend(self._usage(way, request, room)))
        # Words alone often pick the wrong sub-command, so the model hears of them all.
        rest = [w for w in ways if w.entry == ways[0].entry and w not in related[: len(commands)]]
        siblings = purse.take(map(_one_line, rest), 0.6)
        examples = purse.take(islice(self._examples(request, ways), 2 + budget // 400), 0.6)
        further = [way for way in related[len(commands) :] if way.entry != ways[0].entry]
        others = siblings + purse.take(map(_one_line, further), 0.4)
        has_parser = any(way.interface or way.entry.kind == "console" for way in ways[:3])
        wants_api = budget > _ROOMY or not has_parser
        api = purse.take(signatures(self.sources, request)[:12] if wants_api else [], 0.4)
        prose = purse.take(self._passages(request, 1 + budget // 600, python=False), 1)
        return Grounding(language, nearest, commands, others, api, examples, prose, files)

    def _ways(self, request: str) -> list[Way]:
        sources = self.sources
        entries = entry_points(sources)
        texts = [
            f"{entry.command} " * 8 + (entry.summary or sources.text(entry.path)[:20_000])
            for entry in entries
        ]
        ways: list[Way] = []
        seen: set[str] = set()
        chosen = [entries[i] for i in _ranked(request, texts, entries)[:_ENTRY_POINTS_READ]]
        commanded = {entry.path for entry in entries if entry.kind == "console"}
        for entry in sorted(chosen, key=self._preference):
            self.cancel.check()
            interface = entry.interface(sources)
            is_repeat = entry.kind == "python" and entry.path in (way.entry.path for way in ways)
            if interface is None and is_repeat:
                continue
            if interface is None:
                ways.append(Way(entry.command, entry, None, entry.summary or self._opening(entry)))
                continue
            for command, leaf in leaves(entry.command, interface):
                # A console command and the module behind it are the same way in.
                shape = f"{command.removeprefix(entry.command)} {searchable(leaf)}"
                if shape in seen:
                    continue
                if entry.kind == "console" or entry.path in commanded:
                    seen.add(shape)
                ways.append(Way(command, entry, leaf, leaf.description))
        texts = [way.text for way in ways]
        order = _ranked(request, texts, [way.entry for way in ways], [w.interface for w in ways])
        return [ways[position] for position in order]

    def _preference(self, entry: EntryPoint) -> int:
        if entry.kind != "console":
            return 1
        return 0 if self.is_installed(entry.command) else 2

    def _opening(self, entry: EntryPoint) -> str:
        comment = re.search(
            r'^(?:#(?!!| *-\*-)|""")\s*(\w.*)', self.sources.text(entry.path)[:400], re.M
        )
        return comment[1].rstrip('"') if comment and "opyright" not in comment[1] else ""

    def _usage(self, way: Way, request: str, room: int) -> str:
        if way.interface:
            return usage(way.command, way.interface, request, room)
        text = self.sources.text(way.entry.path)
        lines = text.splitlines()
        reading = [line.strip() for line in lines if re.search(r"argv|\$\{?[1-9@]|[Uu]sage", line)]
        if written := _USAGE_TEXT.search(text):
            reading = [" ".join(line.split()) for line in written[1].splitlines() if line.strip()]
        shown = [] if way.entry.kind == "task" else _Purse(room).take(reading[:40], 1)
        return "\n  ".join([_one_line(way), *shown])

    def _examples(self, request: str, ways: list[Way]) -> Iterable[str]:
        """Only commands that pass the check, because documentation goes stale."""
        examples = [e for e in documented_commands(self.sources) if "--help" not in e.command]
        lead = ways[0].command.removeprefix("python ") if ways else ""
        relevance = scores(f"{request} {lead}", [f"{e.caption} {e.command}" for e in examples])
        for position in best_first(relevance)[:_EXAMPLES_TRIED]:
            self.cancel.check()
            example = examples[position]
            seen = self.checker.inspect("example.sh", example.command)
            if seen.calls and all(each.severity != "error" for each in seen.findings):
                caption = shortened(example.caption, 14)
                yield f"# {caption}\n{example.command}" if caption else example.command

    def _passages(self, request: str, most: int, *, python: bool) -> list[str]:
        texts = [each.text for each in passages(self.sources)]
        texts = [text for text in texts if bool(_PYTHON_CODE.search(text)) == python]
        topic = _FILE_NAME.sub(" ", request)
        best = [texts[position] for position in best_first(scores(topic, texts))[:most]]
        return [text for text in best if shared_words(topic, text) >= (1 if python else 2)]

    def _files(self, request: str) -> list[str]:
        """Where the files that the request names are."""
        tree = self.sources.tree
        found: list[str] = []
        for name in dict.fromkeys(_FILE_NAME.findall(request)):
            paths = [p for p in tree.paths if f"/{p}".endswith(f"/{name}") and tree.visible(p)]
            found += [name] if name in paths else sorted(paths)[:3]
        data = [p for p in sorted(tree.paths) if re.search(r"\.(ya?ml|gin|csv|jsonl?)$", p)]
        relevance = scores(request, data)
        alike = [
            data[i] for i in best_first(relevance)[:4] if relevance[i] and tree.visible(data[i])
        ]
        return found or alike


class _Purse:
    def __init__(self, tokens: int) -> None:
        self.left = tokens

    def spend(self, text: str) -> str:
        self.left -= estimate_tokens(text) + 1
        return text

    def take(self, texts: Iterable[str], share: float) -> list[str]:
        """Stops at the third that does not fit, since the texts come best first."""
        floor, misfits = self.left * (1 - share), 0
        taken: list[str] = []
        for text in texts:
            if self.left - estimate_tokens(text) > floor and text not in taken:
                taken.append(self.spend(text))
            elif (misfits := misfits + 1) == 3:
                break
        return taken


def _ranked(
    request: str,
    texts: list[str],
    entries: list[EntryPoint],
    interfaces: list[Interface | None] | None = None,
) -> list[int]:
    weights = [
        (score + 0.2) * _KIND_WEIGHTS[entry.kind]
        for score, entry in zip(scores(request, texts), entries, strict=True)
    ]
    for position, interface in enumerate(interfaces or ()):
        weights[position] *= 1.5 if interface else 1
    return best_first(weights)


def _one_line(way: Way) -> str:
    return way.command + (f"  # {shortened(way.summary, 14)}" if way.summary else "")
