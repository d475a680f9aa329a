"""Chooses what a model is shown of the repository, so that it need not invent files and options."""

import re
import shutil
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from stepstack.context.index.bm25 import best_first, score_texts
from stepstack.context.index.terms import count_terms
from stepstack.core.cancel import CancelToken
from stepstack.core.errors import SetupError
from stepstack.core.settings import Settings
from stepstack.core.tokens import estimate_tokens
from stepstack.sandbox.interpreter import find_python
from stepstack.scripts.check.script_checker import ScriptChecker
from stepstack.scripts.entrypoints.catalog import EntryPoint, entry_points
from stepstack.scripts.entrypoints.interface import Interface
from stepstack.scripts.entrypoints.project_docs import documented_commands, passages
from stepstack.scripts.entrypoints.project_sources import Sources
from stepstack.scripts.write.report import Language
from stepstack.scripts.write.signatures import signatures
from stepstack.scripts.write.usage import leaf_commands, searchable, shortened, usage

_ENTRY_POINTS_READ = 12
_EXAMPLES_TRIED = 12
_LARGE_BUDGET = 1500
_USAGE_TEXT = re.compile(r'(?is)"""\\?\s*([^"]{0,300}usage:.*?)"""')
_FILE_NAME = re.compile(r"[\w./-]*\w\.[A-Za-z]\w*")
_KIND_WEIGHTS = {"console": 2.0, "python": 1.0, "shell": 0.7, "task": 0.7}
_PYTHON_CODE = re.compile(r">>> |^\s*(?:import \w|from [\w.]+ import )", re.MULTILINE)


@dataclass(frozen=True)
class Runnable:
    """One thing that can be run: an entry point, or one of its sub-commands."""

    command: str
    entry: EntryPoint
    interface: Interface | None
    summary: str

    @property
    def text(self) -> str:
        """The text that a request is compared with."""
        details = searchable(self.interface) if self.interface else ""
        return f"{self.command} {self.summary} " * 3 + details


@dataclass(frozen=True)
class Grounding:
    """The sections of the prompt. The template `request.jinja` reads them."""

    language: Language
    nearest: tuple[str, ...]
    commands: list[str]
    others: list[str]
    signatures: list[str]
    examples: list[str]
    passages: list[str]
    files: list[str]


@dataclass(frozen=True)
class RepositoryReader:
    """Finds the commands, examples, functions and files that match a request."""

    sources: Sources
    checker: ScriptChecker
    is_installed: Callable[[str], bool]
    cancel: CancelToken

    def ground(self, request: str, language: Language | None, budget: int) -> Grounding:
        """Return what to show for a request, within `budget` tokens.

        Each section may use a share of the tokens that the sections before it left.
        """
        runnables = self._runnables(request)
        language = language or ("bash" if runnables else "python")
        nearest = tuple(runnable.command for runnable in runnables[:5])
        tokens = _TokenBudget(budget)
        files = tokens.take(self._files(request), 0.15)
        if language == "python":
            api = tokens.take(signatures(self.sources, request), 0.6)
            prose = tokens.take(self._passages(request, 2 + budget // 600, python=True), 1)
            return Grounding(language, nearest, [], [], api, [], prose, files)
        commands: list[str] = []
        # A small model is led astray by whatever else it is shown.
        topic = _FILE_NAME.sub(" ", request)
        related = [
            runnable
            for runnable in runnables
            if runnable is runnables[0]
            or runnable.entry.kind == "console"
            or _shared_words(topic, runnable.text)
            or budget > _LARGE_BUDGET
        ]
        for runnable in related[: 2 + budget // 600]:
            room = int(tokens.left * (0.35 if commands else 0.7))
            if commands and room < 70:
                break
            commands.append(tokens.spend(self._usage(runnable, request, room)))
        # Words alone often pick the wrong sub-command, so the model hears of them all.
        rest = [
            w
            for w in runnables
            if w.entry == runnables[0].entry and w not in related[: len(commands)]
        ]
        siblings = tokens.take(map(_one_line, rest), 0.6)
        examples = tokens.take(islice(self._examples(request, runnables), 2 + budget // 400), 0.6)
        further = [
            runnable
            for runnable in related[len(commands) :]
            if runnable.entry != runnables[0].entry
        ]
        others = siblings + tokens.take(map(_one_line, further), 0.4)
        has_parser = any(
            runnable.interface or runnable.entry.kind == "console" for runnable in runnables[:3]
        )
        wants_api = budget > _LARGE_BUDGET or not has_parser
        api = tokens.take(signatures(self.sources, request)[:12] if wants_api else [], 0.4)
        prose = tokens.take(self._passages(request, 1 + budget // 600, python=False), 1)
        return Grounding(language, nearest, commands, others, api, examples, prose, files)

    def _runnables(self, request: str) -> list[Runnable]:
        """Return the entry points and their sub-commands, best match first."""
        sources = self.sources
        entries = entry_points(sources)
        texts = [
            f"{entry.command} " * 8 + (entry.summary or sources.text(entry.path)[:20_000])
            for entry in entries
        ]
        runnables: list[Runnable] = []
        seen: set[str] = set()
        chosen = [entries[i] for i in _ranked(request, texts, entries)[:_ENTRY_POINTS_READ]]
        commanded = {entry.path for entry in entries if entry.kind == "console"}
        for entry in sorted(chosen, key=self._preference):
            self.cancel.check()
            interface = entry.interface(sources)
            is_repeat = entry.kind == "python" and entry.path in (
                runnable.entry.path for runnable in runnables
            )
            if interface is None and is_repeat:
                continue
            if interface is None:
                runnables.append(
                    Runnable(entry.command, entry, None, entry.summary or self._opening(entry))
                )
                continue
            for command, leaf in leaf_commands(entry.command, interface):
                # A console command and the module behind it are the same program.
                shape = f"{command.removeprefix(entry.command)} {searchable(leaf)}"
                if shape in seen:
                    continue
                if entry.kind == "console" or entry.path in commanded:
                    seen.add(shape)
                runnables.append(Runnable(command, entry, leaf, leaf.description))
        texts = [runnable.text for runnable in runnables]
        order = _ranked(
            request,
            texts,
            [runnable.entry for runnable in runnables],
            [w.interface for w in runnables],
        )
        return [runnables[position] for position in order]

    def _preference(self, entry: EntryPoint) -> int:
        if entry.kind != "console":
            return 1
        return 0 if self.is_installed(entry.command) else 2

    def _opening(self, entry: EntryPoint) -> str:
        comment = re.search(
            r'^(?:#(?!!| *-\*-)|""")\s*(\w.*)', self.sources.text(entry.path)[:400], re.M
        )
        return comment[1].rstrip('"') if comment and "opyright" not in comment[1] else ""

    def _usage(self, runnable: Runnable, request: str, room: int) -> str:
        if runnable.interface:
            return usage(runnable.command, runnable.interface, request, room)
        text = self.sources.text(runnable.entry.path)
        lines = text.splitlines()
        reading = [line.strip() for line in lines if re.search(r"argv|\$\{?[1-9@]|[Uu]sage", line)]
        if written := _USAGE_TEXT.search(text):
            reading = [" ".join(line.split()) for line in written[1].splitlines() if line.strip()]
        shown = [] if runnable.entry.kind == "task" else _TokenBudget(room).take(reading[:40], 1)
        return "\n  ".join([_one_line(runnable), *shown])

    def _examples(self, request: str, runnables: list[Runnable]) -> Iterable[str]:
        """Yield commands from the docs, leaving out stale ones that fail the check."""
        examples = [e for e in documented_commands(self.sources) if "--help" not in e.command]
        lead = runnables[0].command.removeprefix("python ") if runnables else ""
        relevance = score_texts(f"{request} {lead}", [f"{e.caption} {e.command}" for e in examples])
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
        best = [texts[position] for position in best_first(score_texts(topic, texts))[:most]]
        return [text for text in best if _shared_words(topic, text) >= (1 if python else 2)]

    def _files(self, request: str) -> list[str]:
        """Return the paths of the files that the request names, or else of likely data files."""
        tree = self.sources.tree
        found: list[str] = []
        for name in dict.fromkeys(_FILE_NAME.findall(request)):
            paths = [p for p in tree.paths if f"/{p}".endswith(f"/{name}") and tree.visible(p)]
            found += [name] if name in paths else sorted(paths)[:3]
        data = [p for p in sorted(tree.paths) if re.search(r"\.(ya?ml|gin|csv|jsonl?)$", p)]
        relevance = score_texts(request, data)
        alike = [
            data[i] for i in best_first(relevance)[:4] if relevance[i] and tree.visible(data[i])
        ]
        return found or alike


def is_installed(root: Path, settings: Settings, command: str) -> bool:
    """Tell whether a command is beside the project's Python or on the PATH."""
    with suppress(SetupError):
        if shutil.which(command, path=Path(find_python(root, settings)).parent):
            return True
    return shutil.which(command) is not None


class _TokenBudget:
    def __init__(self, tokens: int) -> None:
        self.left = tokens

    def spend(self, text: str) -> str:
        self.left -= estimate_tokens(text) + 1
        return text

    def take(self, texts: Iterable[str], share: float) -> list[str]:
        """Return the texts that fit in a share of the tokens left, and spend those tokens.

        The texts come best first, so it stops at the third that does not fit.
        """
        reserve, misfits = self.left * (1 - share), 0
        taken: list[str] = []
        for text in texts:
            if self.left - estimate_tokens(text) > reserve and text not in taken:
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
        for score, entry in zip(score_texts(request, texts), entries, strict=True)
    ]
    for position, interface in enumerate(interfaces or ()):
        weights[position] *= 1.5 if interface else 1
    return best_first(weights)


def _one_line(runnable: Runnable) -> str:
    return runnable.command + (f"  # {shortened(runnable.summary, 14)}" if runnable.summary else "")


def _shared_words(request: str, text: str) -> int:
    return len(count_terms(request).keys() & count_terms(text).keys())
