"""The strategy for a reply that the user brought from another chat. It needs no model."""

from stepstack.edits.apply.apply_reply import Scope
from stepstack.edits.parse.reply import parse_reply
from stepstack.journal.entries import Compacted, Pasted, Rejected, Replied
from stepstack.plan.language import parse_plan
from stepstack.strategies.strategy_protocol import Actions, StepContext
from stepstack.strategies.text.text_strategy import TextStrategy


class PastedStrategy(TextStrategy):
    def actions(
        self, context: StepContext, reply: Replied | Pasted
    ) -> Actions | Rejected | Compacted:
        """Apply the reply to any file of the project. One that changes nothing is no failure."""
        if isinstance(reply, Replied):
            return super().actions(context, reply)
        parsed = parse_reply(reply.message.text)
        plan = None if parsed.plan is None else parse_plan(parsed.plan)
        return self.accept(parsed, self.apply(context, parsed, plan, Scope()), plan)
