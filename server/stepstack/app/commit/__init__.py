"""Commits what a run delivered to the user's own git repository."""
