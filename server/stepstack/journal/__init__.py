"""Runs, steps, calls and contents, stored in SQLite as they happen."""
