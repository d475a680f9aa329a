"""The tools strategy: a step is one conversation, and each request extends the one before."""

from collections.abc import Sequence
from contextlib import suppress

from stepstack.context.instructions import instruction_files, instructions_text
from stepstack.core.errors import InvalidReply
from stepstack.core.events import Activity
from stepstack.core.evidence import Evidence, line_ranges
from stepstack.core.messages import Message, ModelRequest
from stepstack.core.phrases import listed
from stepstack.core.tokens import clip
from stepstack.edits.parse.reply import parse_reply
from stepstack.journal import entries
from stepstack.journal.entries import Accepted, Compacted, LogEntry, Pasted, Rejected, Replied
from stepstack.journal.step_log import StepLog
from stepstack.strategies.resources import Resources
from stepstack.strategies.strategy_protocol import (
    Actions,
    Decision,
    GiveUp,
    Prompt,
    Retry,
    StepContext,
)
from stepstack.strategies.text.text_strategy import CUT_OFF, ONLY_REVERTED, TextStrategy, is_undone
from stepstack.strategies.tools import compaction
from stepstack.strategies.tools.conversation import Conversation
from stepstack.strategies.tools.opening import open_conversation
from stepstack.strategies.tools.scratch_files import scratch_files
from stepstack.strategies.tools.turns import Turns

NOTE_TOKENS = 2000
REPLY_TOKENS = 64_000
UNKNOWN_MODEL_REPLY_TOKENS = 32_000
NO_ACTION = (
    "Your reply holds no edit, and no file has changed. If the task needs a change, make it. If it "
    "is done or needs none, call `answer` with what the user should know. Another message without "
    "either ends the run as not done."
)
TEXT_FORM = (
    " If you cannot call tools, write a file's path and then a fenced block of its new code."
)
REFORMATTED = "The project's formatter has reformatted {}. Read lines again before you edit them."
SCRATCH_FILES = (
    "Some new files look like scratch work. These would be delivered to the user: {}. Delete "
    "those that are not part of the change, and then finish again."
)
MOST_PLACES = 30
ADD_A_TEST = (
    " Add a test that checks those lines, or say why they need none. Then give your final message "
    "again in full, since the user sees only the last one."
)
REPEATING = "You have made these calls before, and nothing has changed since. Try something else."


class ToolsStrategy:
    """Until the model has called a tool, its replies are read as the text strategy reads them."""

    def __init__(self, resources: Resources) -> None:
        self._resources = resources
        self._text = TextStrategy(resources)

    def prepare(self, context: StepContext) -> Sequence[LogEntry]:
        """Open the conversation, close a full one, or add the instructions that now apply."""
        conversation, turns = context.log.view(Conversation), context.log.view(Turns)
        if turns.prefers_text:
            return self._text.prepare(context)
        full = compaction.is_full(conversation, self._resources.model.window)
        if conversation.opened is None or (full and conversation.last_call is None):
            context.emit(Activity("Finding the code"))
            return [open_conversation(self._resources, context, conversation)]
        if full or conversation.full:
            return [] if conversation.full else [entries.WindowFilled()]
        return self._reminders(context, conversation, turns)

    def reuse_failed_replies(self, context: StepContext) -> Sequence[LogEntry]:
        return ()

    def actions_without_model(self, context: StepContext) -> None:
        return None

    def request(self, context: StepContext) -> Prompt:
        if context.log.view(Turns).prefers_text:
            return self._text.request(context)
        conversation, model = context.log.view(Conversation), self._resources.model
        assert conversation.opened is not None
        if conversation.full:
            context.emit(Activity("Summarising the conversation"))
            return Prompt(compaction.summary_request(conversation, model.window), aside=True)
        longest = min(model.profile.longest_reply or UNKNOWN_MODEL_REPLY_TOKENS, REPLY_TOKENS)
        room = min(longest, max(model.window - conversation.tokens - 200, 256))
        request = ModelRequest(tuple(conversation.messages), room, tools=conversation.opened.tools)
        context.emit(Activity("Asking the model"))
        if context.log.view(Turns).used_tools:
            return Prompt(request)
        # A reply in a text form may rely on what the first message, or a plan, has shown.
        read = sorted(context.progress.files_read(context.work.tree))
        return Prompt(request, tuple(dict.fromkeys([*conversation.opened.shown, *read])), (*read,))

    def actions(
        self, context: StepContext, reply: Replied | Pasted
    ) -> Actions | Rejected | Compacted:
        assert isinstance(reply, Replied)
        conversation, turns = context.log.view(Conversation), context.log.view(Turns)
        if conversation.full:
            return compaction.compacted(context, conversation, reply, self._resources.model.window)
        note = " ".join(clip(reply.message.text, NOTE_TOKENS).split())
        if reply.message.tool_calls and not turns.prefers_text:
            return Actions(Accepted(edited=True, note=note, calls_tools=True))
        if reply.truncated:
            return CUT_OFF
        if self._is_text_form(context, reply):
            return self._text.actions(context, reply)
        return self._final_message(context, reply.message.text.strip(), note)

    def words(self, context: StepContext, reply: Replied | Pasted) -> str:
        if context.log.view(Conversation).full:
            return ""
        if not reply.message.tool_calls and self._is_text_form(context, reply):
            return self._text.words(context, reply)
        return reply.message.text.strip()

    def objection(self, context: StepContext) -> Rejected | None:
        """Reject a fix for failing checks that only took the change back.

        Files that look like scratch work are pointed out too, once.
        """
        turns = context.log.view(Turns)
        if not turns.used_tools:
            return self._text.objection(context)
        insists = context.progress.answered and turns.told_of_revert
        if (
            (turns.checks_failed or context.step.kind == "mend")
            and not insists
            and is_undone(context)
        ):
            return Rejected("reverted", f"{ONLY_REVERTED} {turns.reason or 'The checks failed.'}")
        if not turns.told_of_scratch and (scratch := scratch_files(context)):
            return Rejected("scratch-files", SCRATCH_FILES.format(listed(scratch, 20)))
        return None

    def advice(self, context: StepContext, evidence: Evidence) -> Rejected | None:
        """Tell a model that calls tools, once, which of its lines no test ran."""
        turns = context.log.view(Turns)
        if not (turns.used_tools and evidence.not_run) or turns.told_of_lines:
            return None
        places = listed(line_ranges(evidence.not_run), MOST_PLACES)
        return Rejected("lines-not-run", f"The checks pass, but no test ran {places}.", ADD_A_TEST)

    def after_failure(self, log: StepLog) -> Decision:
        turns = log.view(Turns)
        if reason := turns.give_up_reason:
            return GiveUp(reason, turns.rejection)
        return Retry(turns.reason) if turns.used_tools else self._text.after_failure(log)

    def kept_calls(self, log: StepLog) -> Sequence[int]:
        """Return each conversation's last call, whose prompt holds all of its turns."""
        if not log.view(Turns).used_tools:
            return self._text.kept_calls(log)
        conversation = log.view(Conversation)
        return [*conversation.earlier_calls, *filter(None, [conversation.last_call])]

    def files_to_review(self, changed: Sequence[str]) -> Sequence[str]:
        return changed

    def _is_text_form(self, context: StepContext, reply: Replied | Pasted) -> bool:
        """Whether the text holds edits or a plan. After a tool call, code is illustration."""
        turns = context.log.view(Turns)
        if turns.prefers_text or context.run.request.plan_only:
            return True
        if turns.used_tools or self._text.is_answer(context, reply):
            return False
        with suppress(InvalidReply):
            parsed = parse_reply(reply.message.text)
            return parsed.has_edits or parsed.plan is not None or context.step.kind == "review"
        return True

    def _final_message(self, context: StepContext, text: str, note: str) -> Actions | Rejected:
        """End the step. If it changed nothing, that is an answer, or the model is told once."""
        kind, turns = context.step.kind, context.log.view(Turns)
        insists = kind == "planned" and turns.idle_messages > 0 and bool(text)
        changed = context.work.since(context.progress.start_checkpoint)
        if changed or turns.steps_changed_files or kind in ("review", "mend") or insists:
            return Actions(Accepted(edited=True, note=note))
        if text and kind == "request" and context.run.request.mode != "run":
            return Actions(Accepted(answer=text))
        return Rejected("no-action", NO_ACTION, "" if turns.used_tools else TEXT_FORM)

    def _reminders(
        self, context: StepContext, conversation: Conversation, turns: Turns
    ) -> Sequence[LogEntry]:
        """Return the instructions of newly touched folders, and any warnings."""
        tree = context.work.tree
        applying = instruction_files(tree, conversation.touched) if conversation.touched else []
        new = tuple(path for path in applying if path not in conversation.instruction_files)
        texts = [clip(instructions_text(tree, new), self._resources.model.window // 8)]
        if conversation.reformatted:
            texts.append(REFORMATTED.format(listed(sorted(set(conversation.reformatted)), 30)))
        if turns.repeated_turns > 1 and conversation.messages[-1].role == "tool":
            texts.append(REPEATING)
        text = self._resources.redactor.scrub("\n\n".join(filter(None, texts)))
        return [entries.Instructed(Message.of("user", text), new)] if text else []
