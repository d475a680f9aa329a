"""Turns a verified run into training examples."""

from collections.abc import Callable, Iterator
from dataclasses import asdict
from typing import Any

from stepstack.core.messages import Message, ToolResult
from stepstack.journal.journal import Journal
from stepstack.journal.records import RunRecord
from stepstack.journal.reports import in_tree_order
from stepstack.journal.verification import reported_outcome

TEXT_FORMAT = 1
TOOLS_FORMAT = 2


def training_examples(
    journal: Journal, run: RunRecord, scrub: Callable[[str], str]
) -> Iterator[dict[str, Any]]:
    """Yield an example for each text reply or tool conversation that is part of the result."""
    outcome = reported_outcome(run)
    if outcome not in ("passed", "untested", "partial"):
        return
    kept: set[int | None] = {None}
    for step in in_tree_order(journal.steps(run.id, "done")):
        if step.parent not in kept:
            continue
        kept.add(step.id)
        for number in step.kept_calls:
            call = journal.call(run.id, number)
            turns = [*call.messages, call.reply]
            example = {
                "messages": [_as_json(turn, scrub) for turn in turns],
                "kind": "plan" if "```plan" in call.reply.text else "edit",
                "depth": step.depth,
                "verdict": outcome,
                "run": run.id,
                "step": step.id,
                "model": call.model,
                "version": TEXT_FORMAT,
            }
            if any(turn.tool_calls for turn in turns):
                tools = [{"type": "function", "function": asdict(tool)} for tool in call.tools]
                example |= {"kind": "tools", "tools": tools, "version": TOOLS_FORMAT}
            yield example


def _as_json(message: Message, scrub: Callable[[str], str]) -> dict[str, Any]:
    """Return the message as the chat-completions API writes it, without images or reasoning."""
    turn: dict[str, Any] = {"role": message.role, "content": scrub(message.text)}
    if message.tool_calls:
        turn["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": scrub(call.arguments)},
            }
            for call in message.tool_calls
        ]
    if results := [part for part in message.parts if isinstance(part, ToolResult)]:
        turn["tool_call_id"] = results[0].call_id
    return turn
