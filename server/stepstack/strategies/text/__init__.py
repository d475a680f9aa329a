"""The strategy in which a model answers with edits and plans written as text."""
