"""Builds the first request of a step's conversation."""

import json
from dataclasses import replace
from pathlib import Path

from stepstack.context.index.query import Query
from stepstack.context.instructions import instruction_files, instructions_text
from stepstack.context.render.project_map import project_map
from stepstack.context.render.selection import Selection, select, select_without_index
from stepstack.context.render.templates import render_from
from stepstack.context.skills import skills_text
from stepstack.core.messages import Message
from stepstack.core.text import printable
from stepstack.core.tokens import estimate_tokens
from stepstack.journal.entries import Opened
from stepstack.strategies import sections
from stepstack.strategies.domain import PROMPTS
from stepstack.strategies.offered_tools import offered_tools
from stepstack.strategies.resources import Resources
from stepstack.strategies.strategy_protocol import StepContext
from stepstack.strategies.tools.conversation import FINDINGS_SHOWN, Conversation

GUESSED_CODE_TOKENS = 4000
"""For code that nobody named. More would mostly be wrong guesses, paid for in every call."""
MAP_TOKENS = 400
REPEATED_TASK_CHARACTERS = 600
TOOLS_TOKENS = 1500


def render(name: str, /, **values: object) -> str:
    return render_from((Path(PROMPTS, "tools"),), name, **values)


def open_conversation(
    resources: Resources, context: StepContext, conversation: Conversation
) -> Opened:
    """Return the system text, the tools and the first message, in at most half of the window."""
    step, run, tree = context.step, context.run, context.work.tree
    window, started = resources.model.window, conversation.started
    tools = offered_tools(resources.tools, context, resources.settings)
    fixed = {
        "mode": run.request.mode,
        "plan_only": run.request.plan_only,
        "may_plan": "plan" in tools,
        "request": run.request.text if step.depth else "",
        "instruction": step.text,
        "kind": step.kind,
        "from_scratch": run.from_scratch and not tree.overlay,
    }
    query = sections.query_for(context, conversation.findings[:FINDINGS_SHOWN], step.files)
    root_files = instruction_files(tree, ())
    focus = sections.focus_text(tree, run.request.focus) if step.depth == 0 else ""
    texts = {
        "summary": (conversation.summary, window // 6),
        "guidance": (instructions_text(tree, root_files), window // 8),
        "findings": (sections.findings_text(conversation.findings, FINDINGS_SHOWN), window // 8),
        "note": (started.note, window // 8),
        "notes": (sections.notes_text(run), sections.notes_allowance(run, window)),
        "history": (sections.history_text(run.history, window // 8), window // 8),
        "arguments": (sections.arguments_text(step), window // 8),
        "seen": (started.seen, window // 6),
        "focus": (focus, window // 10),
        "skills": (skills_text(tree), window // 16),
    }

    def messages(parts: dict[str, str]) -> list[Message]:
        scrub = resources.redactor.scrub
        system, user = (render(name, **fixed, **parts) for name in ("system.txt", "opening.txt"))
        return [Message.of("system", scrub(system)), Message.of("user", scrub(printable(user)))]

    resources.redactor.learn(tree)
    bare = sections.prompt_tokens(messages(dict.fromkeys([*texts, "code", "nested_guidance"], "")))
    schemas = tuple(tool.spec.schema for tool in tools.values())
    tools_tokens = max(TOOLS_TOKENS, estimate_tokens(json.dumps([*map(vars, schemas)])))
    room = sections.Room(window, window // 4, bare + tools_tokens)
    room.left = max(room.left - window // 4, room.left // 2)
    parts = {name: room.take(text, most) for name, (text, most) in texts.items()}
    overview = room.take(project_map(tree, MAP_TOKENS), MAP_TOKENS)
    selection = _excerpts(resources, context, query, min(room.left * 3 // 4, window // 4))
    parts["code"] = room.take("\n".join(filter(None, [overview, selection.text])), window)
    given = instruction_files(tree, [*query.files, *selection.files])
    nested = [path for path in given if path not in root_files]
    parts["nested_guidance"] = room.take(instructions_text(tree, nested), window // 8)
    system, user = messages(parts)
    images = [
        *sections.named_images(run.request, tree),
        *sections.mentioned_images(run.request, tree),
    ]
    user = Message("user", (*user.parts, *images))
    task = f"# Task\n{step.text}" if len(step.text) <= REPEATED_TASK_CHARACTERS else ""
    whole = {path: tree.users_version(path) for path in sorted(selection.whole)}
    return Opened((system, user), schemas, selection.files, whole, tuple(given), task)


def _excerpts(resources: Resources, context: StepContext, query: Query, room: int) -> Selection:
    """Return the best excerpts that are ready. The model can look, so it waits for no index."""
    # The last answer names the code that a follow-up is most likely about.
    background = " ".join([query.background, *(each.message for each in context.run.history[-1:])])
    query = replace(
        query,
        background=background,
        recent=context.work.last_changed(),
        numbered=context.run.request.mode == "ask",
        has_agent_files=True,
    )
    tree, pointed = context.work.tree, query.files or query.spans
    budget = min(room, resources.model.profile.code_tokens if pointed else GUESSED_CODE_TOKENS)
    if resources.index.is_ready(tree, context.cancel):
        return select(resources.index, tree, query, budget, context.cancel)
    return select_without_index(tree, query, budget)
