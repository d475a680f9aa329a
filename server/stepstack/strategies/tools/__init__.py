"""The strategy in which a model acts through native tool calls, in one conversation a step."""
