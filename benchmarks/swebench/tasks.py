"""Reads tasks. Of each it keeps only what a solver may know, so never its patches or its hints."""

import json
import re
from dataclasses import dataclass, fields
from pathlib import Path

from stepstack.core.errors import UsageError

_REQUIRED = ("instance_id", "repo", "base_commit", "problem_statement")
# These three become parts of paths and arguments of git.
_FORMS = {
    "instance_id": (r"\w[\w.+-]*", "letters, digits and . _ + -"),
    "repo": (r"\w[\w.-]*(/\w[\w.-]*)?", "owner/name"),
    "base_commit": (r"[0-9a-f]{7,64}", "the id of a commit"),
}


@dataclass(frozen=True)
class Task:
    instance_id: str
    repo: str
    base_commit: str
    problem_statement: str
    version: str = ""
    python: str = ""
    setup: str = ""

    def filled(self, template: str) -> str:
        """Return the template with `{instance_id}`, `{repo}` and `{version}` filled in."""
        values = {
            "instance_id": self.instance_id,
            "repo": self.repo.replace("/", "__"),
            "version": self.version,
        }
        return re.sub(r"\{(\w+)\}", lambda found: values.get(found[1], found[0]), template)


def read_tasks(file: Path) -> list[Task]:
    tasks = [_task(row, f"Task {at} of {file}") for at, row in enumerate(read_rows(file), 1)]
    seen: set[str] = set()
    for task in tasks:
        if task.instance_id in seen:
            raise UsageError(f"{file} has {task.instance_id} twice. Remove one.")
        seen.add(task.instance_id)
    return tasks


def read_rows(file: Path) -> list[object]:
    """Return the values of a JSON list, or of a file of JSON values one after another."""
    decoder, rows, at = json.JSONDecoder(), [], 0
    try:
        text = file.read_text(encoding="utf-8-sig")
        while start := re.compile(r"\S").search(text, at):
            value, at = decoder.raw_decode(text, start.start())
            rows += value if isinstance(value, list) else [value]
    except OSError as error:
        raise UsageError(f"Cannot read {file}: {error.strerror}.") from None
    except ValueError as error:
        raise UsageError(f"{file} is not JSON or JSONL ({error}). Export it as one.") from None
    return rows


def _task(row: object, place: str) -> Task:
    given = row if isinstance(row, dict) else {}
    for name in _REQUIRED:
        if not (isinstance(given.get(name), str) and given[name].strip()):
            raise UsageError(f"{place} has no {name}. Each task needs {', '.join(_REQUIRED)}.")
    for name, (pattern, wanted) in _FORMS.items():
        if not re.fullmatch(pattern, given[name]):
            raise UsageError(f"{place} has the {name} {given[name]!r}. It must be {wanted}.")
    return Task(**{each.name: str(given.get(each.name) or "") for each in fields(Task)})
