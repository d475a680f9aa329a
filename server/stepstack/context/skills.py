"""Lists the project's skills: folders with a SKILL.md file, which a model reads on demand."""

import re
from pathlib import PurePosixPath

from stepstack.context.source import open_source
from stepstack.core.phrases import headline
from stepstack.workspace.snapshot import Snapshot

MOST_SKILLS = 60
_FRONT_MATTER = re.compile(r"\A\s*---\n(.*?)\n---", re.DOTALL)
# Not a YAML parser, since real descriptions often hold an unquoted colon that one would reject.
_FIELD = re.compile(r"^(name|description):[ \t]*(?:[>|][+-]?)?(.*(?:\n[ \t]+.*)*)", re.MULTILINE)


def skills_text(tree: Snapshot) -> str:
    """Return a line for each skill, with its name, its file and what it is for."""
    paths = sorted(path for path in tree.paths if path[-9:].lower() == "/skill.md")
    lines = []
    for source in filter(None, (open_source(tree, path) for path in paths[:MOST_SKILLS])):
        header = _FRONT_MATTER.match(source.text)
        found = _FIELD.findall(header[1]) if header else []
        fields = {key: " ".join(value.split()).strip("\"'") for key, value in found}
        name = fields.get("name") or PurePosixPath(source.path).parent.name
        line = f"- {name} ({source.path}): {headline(fields.get('description', ''), 400)}"
        lines.append(line.rstrip(": "))
    return "\n".join(lines)
