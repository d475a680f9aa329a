"""Decides which of a command's new files are ignored, and so are never delivered."""

import os
import re
from pathlib import Path

from stepstack.sandbox.sync.layout import OUTSIDE_VENV
from stepstack.workspace.disk.ignore import IgnoreRules, inherited_rules
from stepstack.workspace.disk.listing import ALWAYS_IGNORED, DiskListing
from stepstack.workspace.disk.scan import FOLDER_MARKS
from stepstack.workspace.paths import parents_of

_LONGEST_FOLDER = 1000
_TOOL_OUTPUT = re.compile(
    r".*\.(py[co]|egg-info|tsbuildinfo) | \.coverage(\.[\w.-]+\.\d+\.\w+)? | htmlcov | Thumbs\.db"
    r"| \.(cache|eggs|hypothesis|benchmarks|pytype|pyre|dmypy\.json|ipynb_checkpoints|testmondata"
    r"|npm|pnpm-store|next|nuxt|turbo|vite|parcel-cache|svelte-kit|eslintcache|nyc_output|gradle"
    r"|terraform)",
    re.VERBOSE,
)


def is_tool_output(path: str) -> bool:
    """Check for a cache or the like, which nobody wants even where no `.gitignore` says so."""
    names = path.rstrip("/").split("/")
    return any(n in ALWAYS_IGNORED or n == OUTSIDE_VENV or _TOOL_OUTPUT.fullmatch(n) for n in names)


class IgnoredInCopy:
    """Git's rules as they stand in the copy, whose `.gitignore` files the work may have changed."""

    def __init__(self, listing: DiskListing, copy: Path) -> None:
        self._listing, self._copy = listing, copy
        self._inherited = inherited_rules(listing.root)
        self._rules: dict[str, IgnoreRules] = {}

    def forget(self) -> None:
        """Read the `.gitignore` files again when they are next needed."""
        self._rules.clear()

    def covers(self, path: str) -> bool:
        """Check whether a file, or a folder with a closing slash, is ignored."""
        if path in self._listing.files or path in self._listing.folders:
            return False
        if path.endswith("/") and len(path) > _LONGEST_FOLDER:
            return True
        steps = [f"{parent}/" for parent in parents_of(path)]
        steps += [] if path.endswith("/") else [path]
        return any(self._ignores(step) for step in steps if step not in self._listing.folders)

    def _ignores(self, path: str) -> bool:
        bare, is_folder = path.rstrip("/"), path.endswith("/")
        prefix = bare[: bare.rfind("/") + 1]
        # The user's own ignored files stay out of reach, whatever the work does to the rules.
        if bare in self._listing.ignored or (is_folder and bare in self._listing.links):
            return True
        if is_folder and any(os.path.lexists(self._copy / bare / mark) for mark in FOLDER_MARKS):
            return True
        is_cache = is_tool_output(bare[len(prefix) :])
        return is_cache or self._rules_in(prefix).ignores(bare, folder=is_folder)

    def _rules_in(self, prefix: str) -> IgnoreRules:
        rules = self._inherited
        for folder in ["", *(f"{parent}/" for parent in parents_of(prefix))]:
            if folder not in self._rules:
                name = folder + ".gitignore"
                top = self._listing.root if name in self._listing.ignored else self._copy
                self._rules[folder] = (rules.within(folder) if folder else rules).plus(
                    folder, top / name
                )
            rules = self._rules[folder]
        return rules
