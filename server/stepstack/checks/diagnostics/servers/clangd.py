"""The language server for C and C++."""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from stepstack.checks.diagnostics.c_includes import (
    IncludeFolders,
    is_cpp,
    is_header,
    recorded_commands,
)
from stepstack.checks.diagnostics.servers.deadline import Deadline
from stepstack.checks.diagnostics.servers.session import Diagnosis, Session
from stepstack.sandbox.copy import Copy

_OPEN_AT_ONCE = 8
_COMMAND = ("clangd", "--background-index=false", "--log=error", "--limit-references=0")


class Clangd(Session):
    name = "clangd"
    languages = ("c", "cpp")
    commands = ((*_COMMAND, "--rename-file-limit=0"), _COMMAND)  # Old versions lack that option.
    how_to_install = "Install clangd, for example with `pip install clangd`."
    settings_files = re.compile(r"(^|/)(\.clangd|compile_flags\.txt|compile_commands\.json)$")

    def start(self, copy: Copy, command: Sequence[str], deadline: Deadline) -> None:
        self._recorded = recorded_commands(self.tree, self.root)
        self._has_flags = any(path.endswith("compile_flags.txt") for path in self.tree.paths)
        options = ["--clang-tidy=false"]
        if self._recorded:
            # From these, clangd also works out commands for headers and new files.
            entries = [
                {"file": str(self.root / path), "directory": folder, "arguments": words}
                for path, (folder, words) in self._recorded.items()
            ]
            (self.scratch / "compile_commands.json").write_text(json.dumps(entries))
            options.append(f"--compile-commands-dir={self.scratch}")
        super().start(copy, [*command, *options], deadline)

    def must_restart(self, changes: Mapping[str, int]) -> bool:
        # Its index keeps what a closed file held, and it is quick to start.
        return bool(changes)

    def before_opening(self, paths: Sequence[str]) -> None:
        if self._recorded or self._has_flags:
            return
        folders, commands = IncludeFolders(self.tree), dict[str, Any]()
        for path in paths:
            text, file = self.tree.peek_text(path), str(self.root / path)
            language = "c++" if is_cpp(self.tree, path, text) else "c"
            words = ["clang", "-x", language + "-header" * is_header(path)]
            words += ["-std=gnu++20"] if language == "c++" else []
            words += [*folders.flags(path, text, self.root), file]
            commands[file] = {"workingDirectory": str(self.root), "compilationCommand": words}
        settings = {"compilationDatabaseChanges": commands}
        self.connection.notify("workspace/didChangeConfiguration", {"settings": settings})

    def await_ready(self, paths: Sequence[str], deadline: Deadline) -> None:
        for path in paths:
            self.await_published(path, deadline)

    def diagnose(self, paths: Sequence[str], deadline: Deadline) -> Diagnosis:
        diagnosis = Diagnosis()
        for start in range(0, len(paths), _OPEN_AT_ONCE):
            batch = paths[start : start + _OPEN_AT_ONCE]
            with self.opened(batch, deadline):
                for path in batch:
                    diagnosis.errors += self.errors(path, self.await_published(path, deadline))
        return diagnosis
