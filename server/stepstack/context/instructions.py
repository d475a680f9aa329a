"""What the project tells agents, in its AGENTS.md files."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from stepstack.context.source import open_source
from stepstack.workspace.snapshot import Snapshot

FILE_NAME = "AGENTS.md"


def project_instructions(tree: Snapshot, files: Sequence[str]) -> str:
    """The root's come first and the deepest last, since later ones take precedence."""
    folders = {folder.parts for path in files for folder in PurePosixPath(path).parents}
    sections = []
    for folder in sorted({(), *folders}):
        source = open_source(tree, "/".join([*folder, FILE_NAME]))
        if source and (text := source.text.strip()):
            sections.append(f"For files under {'/'.join(folder)}/:\n{text}" if folder else text)
    return "\n\n".join(sections)
