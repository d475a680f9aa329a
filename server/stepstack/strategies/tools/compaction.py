"""Asks for the summary that replaces a conversation which has filled the window."""

from stepstack.core.messages import Message, ModelRequest
from stepstack.core.phrases import listed
from stepstack.core.tokens import clip
from stepstack.journal.entries import Compacted, Replied
from stepstack.strategies.strategy_protocol import StepContext
from stepstack.strategies.tools.conversation import Conversation
from stepstack.strategies.tools.opening import render

MOST_SUMMARY_TOKENS = 6000
MOST_RESERVED_TOKENS = 32_000


def is_full(conversation: Conversation, window: int) -> bool:
    """Whether too little of the window is left for a long reply."""
    return conversation.tokens > window - min(window // 4, MOST_RESERVED_TOKENS)


def summary_request(conversation: Conversation, window: int) -> ModelRequest:
    """Continue the conversation if the request still fits, since the provider has it cached."""
    assert conversation.opened is not None
    room = _summary_tokens(window)
    if conversation.tokens + room + 300 <= window:
        question = Message.of("user", render("summary.txt", transcript="", words=room // 3))
        messages = [*conversation.messages, question]
        return ModelRequest(messages, room, tools=conversation.opened.tools)
    record = _transcript(conversation, window // 2)
    text = render("summary.txt", transcript=record, words=room // 3)
    return ModelRequest([Message.of("user", text)], room)


def compacted(
    context: StepContext, conversation: Conversation, reply: Replied, window: int
) -> Compacted:
    """Return the model's summary, or the end of the conversation if it wrote none."""
    room = _summary_tokens(window)
    written = "" if reply.message.tool_calls else reply.message.text.strip()
    summary = clip(written, room) or _transcript(conversation, room)
    changed = [change.path for change in context.work.since(context.progress.start_checkpoint)]
    return Compacted(
        summary + (f"\nFiles changed so far: {listed(changed, 60)}" if changed else "")
    )


def _summary_tokens(window: int) -> int:
    return min(window // 10, MOST_SUMMARY_TOKENS)


def _transcript(conversation: Conversation, tokens: int) -> str:
    """Write the conversation as text, giving each message an equal share of `tokens`."""
    messages = conversation.messages[1:]
    share = max(tokens // len(messages), 40)
    lines = [f"Earlier: {conversation.summary}"] if conversation.summary else []
    for message in messages:
        calls = "".join(f"\n{call.name}({call.arguments})" for call in message.tool_calls)
        lines.append(f"[{message.role}] {clip(message.text + calls, share)}")
    return clip("\n".join(lines), tokens)
