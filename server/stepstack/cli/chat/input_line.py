"""The history and the completions of the line in which the user types."""

import heapq
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path, PurePosixPath

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document
from prompt_toolkit.history import FileHistory

from stepstack.cli.safe_console import visible
from stepstack.core.errors import StepstackError
from stepstack.core.text import printable

HISTORY_FILE = "chat-history-1"
"""The number is the version of its format, which is prompt_toolkit's."""
MOST_COMPLETIONS = 50
_MENTION = re.compile(r'(?<![^\s(\[])@("[^"\n]*|[^\s"]*)\Z')


class ChatHistory(FileHistory):
    """Keeps what was typed, without secrets, in a file that only the user can read."""

    def __init__(self, folder: Path, scrub: Callable[[str], str]) -> None:
        super().__init__(folder / HISTORY_FILE)
        self._scrub = scrub

    def load_history_strings(self) -> Iterable[str]:
        with suppress(OSError):
            return super().load_history_strings()
        return ()

    def store_string(self, string: str) -> None:
        with suppress(OSError):  # The chat is of use without a history too.
            Path(str(self.filename)).touch(0o600)
            super().store_string(self._scrub(printable(string)))


class ChatCompleter(Completer):
    """Completes a command at the start of the line, and a file or a folder after `@`."""

    def __init__(
        self, commands: Mapping[str, str], list_files: Callable[[], Iterable[str]]
    ) -> None:
        self._commands = commands
        self._list_files = list_files

    def forget_files(self) -> None:
        self.__dict__.pop("_paths", None)

    def get_completions(self, document: Document, event: CompleteEvent) -> Iterator[Completion]:
        typed = document.text_before_cursor
        if re.fullmatch(r"/[a-z]*", typed):
            for name, summary in self._commands.items():
                if name.startswith(typed):
                    yield Completion(name, -len(typed), display_meta=summary)
        elif mention := _MENTION.search(typed[-600:]):
            for path in self._matching(mention[1].lstrip('"').lower()):
                written = f'@"{path}"' if " " in path else f"@{path}"
                yield Completion(written, -len(mention[0]), display=visible(path))

    def _matching(self, typed: str) -> list[str]:
        """Return the paths that hold the text. Those whose path or name begins so come first."""

        def rank(path: str) -> tuple[bool, int, str]:
            begins = (path.lower(), PurePosixPath(path).name.lower())
            return not any(each.startswith(typed) for each in begins), path[:-1].count("/"), path

        found = (path for path in self._paths if typed in path.lower())
        return heapq.nsmallest(MOST_COMPLETIONS, found, key=rank)

    @cached_property
    def _paths(self) -> set[str]:
        with suppress(StepstackError):
            files = {path for path in self._list_files() if path.isprintable()}
            return files | {path[: at.end()] for path in files for at in re.finditer("/", path)}
        return set()
