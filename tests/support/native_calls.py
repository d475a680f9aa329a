"""Turns a script of text replies into the tool calls that a model with tools would make."""

import re

from tests.support.endpoint import error, text_of, tool, tools

_PLAN = re.compile(r"```plan\n(.*?)\n```\n", re.DOTALL)
_ACTS = re.compile(r"^\s*(?:\d+\.|(?:\w+ = )?(?:do|rename|move|delete|defer|\w+_\w+)\()", re.M)


def with_native_calls(script, endpoint):
    """Return a script that answers with tool calls whenever the request offers tools."""
    replies = script if callable(script) else iter(list(script))

    def answer(prompt):
        request = endpoint().requests[-1]
        # Scripts tell steps apart by a prompt's last line, which ends a conversation's opening.
        if len(request["messages"]) > 2:
            prompt += "\n" + text_of(request["messages"][1]).rsplit("\n", 1)[-1]
        reply = replies if callable(replies) else next(replies, error(400, "Out of replies."))
        while callable(reply):
            reply = reply(prompt)
        return _as_calls(reply) if "tools" in request and isinstance(reply, str) else reply

    return answer


def _as_calls(reply):
    plan, rest = _PLAN.search(reply), _PLAN.sub("", reply)
    edits = "```" in rest or "<<<<<<<" in rest
    calls = [tool("patch", text=rest)] if edits else []
    calls += [tool("plan", code=plan[1])] if plan else []
    if (edits or (plan and _ACTS.search(plan[1]))) and not (plan and "answer(" in plan[1]):
        calls.append(tool("answer"))
    prose = rest.partition("\n\n")[0] if "\n\n" in rest.partition("```")[0] else ""
    return tools(*calls, text=prose) if calls else reply
