"""Finds what the project tells agents, in its AGENTS.md and CLAUDE.md files."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from stepstack.context.source import open_source
from stepstack.workspace.snapshot import Snapshot

FILE_NAME = "AGENTS.md"
ANY_NAME = ("agents.md", "claude.md")


def project_instructions(tree: Snapshot, files: Sequence[str]) -> str:
    """Join the AGENTS.md files for a text prompt: the deepest last, since later ones win."""
    folders = {folder.parts for path in files for folder in PurePosixPath(path).parents}
    sections = []
    for folder in sorted({(), *folders}):
        source = open_source(tree, "/".join([*folder, FILE_NAME]))
        if source and (text := source.text.strip()):
            sections.append(f"For files under {'/'.join(folder)}/:\n{text}" if folder else text)
    return "\n\n".join(sections)


def instruction_files(tree: Snapshot, files: Sequence[str]) -> list[str]:
    """Return the AGENTS.md and CLAUDE.md files, in any letter case, that apply to the files.

    The root's come first and always apply.
    """
    folders = {"", *(f"{folder}/" for path in files for folder in PurePosixPath(path).parents)}
    found = (
        path
        for folder in folders
        for path in tree.files_in(folder)
        if path[len(folder) :].lower() in ANY_NAME
    )
    return sorted(found, key=lambda path: (path.count("/"), path))


def instructions_text(tree: Snapshot, paths: Sequence[str]) -> str:
    """Join instruction files, leaving out one that only repeats or includes its neighbour."""
    sections: dict[str, None] = {}
    for path in paths:
        source, folder = open_source(tree, path), path[:-9]
        text = source.text.strip() if source else ""
        if text and text.lower().lstrip("@./") not in ANY_NAME:
            sections[f"For files under {folder}:\n{text}" if folder else text] = None
    return "\n\n".join(sections)
