"""The plan language and the plan document: parse, interpret, render."""
