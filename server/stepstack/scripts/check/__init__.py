"""Checks a script against the repository without running either."""
