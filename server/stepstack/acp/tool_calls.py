"""Shows a transcript's calls, checks and questions as ACP's tool calls."""

import json
from pathlib import Path
from typing import Any

from acp import schema

from stepstack.acp.content import escaped, fenced, tool_text
from stepstack.core.phrases import headline
from stepstack.core.transcript import ChecksItem, QuestionItem, ToolItem

KINDS = {
    "read": "read",
    **dict.fromkeys(("search", "files", "references"), "search"),
    **dict.fromkeys(("edit", "write", "patch", "rename"), "edit"),
    "move": "move",
    "delete": "delete",
    **dict.fromkeys(("run", "check"), "execute"),
    **dict.fromkeys(("plan", "goal"), "think"),
}
STATUSES = {"running": "in_progress", "done": "completed", "failed": "failed"}


def call_fields(item: ToolItem | ChecksItem | QuestionItem, folder: Path) -> dict[str, Any]:
    """Return the fields that a new tool call and an update of one have in common."""
    match item:
        case ToolItem():
            return _tool(item, folder)
        case ChecksItem():
            return _checks(item, folder)
    return question_fields(item)


def question_fields(item: QuestionItem) -> dict[str, Any]:
    text = fenced(item.text)
    if item.answer is None:
        status = "pending"
    else:
        status = "completed" if item.answer in item.choices[:-1] else "failed"
        text += f"\n\n{escaped(item.answer or 'Not answered')}"
    return {
        "tool_call_id": item.id,
        "title": headline(item.text, 200),
        "kind": "execute" if item.question_kind == "command" else "other",
        "status": status,
        "content": tool_text(text),
    }


def _tool(item: ToolItem, folder: Path) -> dict[str, Any]:
    arguments = json.loads(item.arguments)
    start = arguments.get("start") if isinstance(arguments, dict) else None
    line = start if type(start) is int and 0 < start < 2**31 else None
    paths = [item.path] if item.path else []
    language = "diff" if item.text.startswith("--- ") else ""
    return {
        "tool_call_id": item.id,
        "title": headline(item.label, 200),
        "kind": KINDS.get(item.name, "other"),
        "status": STATUSES[item.state],
        "content": tool_text(item.text and fenced(item.text, language)),
        "locations": [schema.ToolCallLocation(path=str(folder / p), line=line) for p in paths],
        "raw_input": arguments,
    }


def _checks(item: ChecksItem, folder: Path) -> dict[str, Any]:
    lines = []
    for each in item.findings:
        place = each.test or ":".join(map(str, filter(None, (each.path, each.line))))
        lines.append(f"{place}: {each.message}" if place else each.message)
    findings = "\n\n" + fenced("\n".join(lines)) if lines else ""
    return {
        "tool_call_id": item.id,
        "title": f"Checks: {item.outcome}",
        "kind": "execute",
        "status": "failed" if item.outcome in ("failed", "inconclusive") else "completed",
        "content": tool_text(escaped(item.text) + findings),
        "locations": [
            schema.ToolCallLocation(path=str(folder / each.path), line=each.line or None)
            for each in item.findings
            if each.path
        ],
    }
