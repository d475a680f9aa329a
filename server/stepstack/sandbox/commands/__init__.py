"""Runs the commands that a model chose, and finds out what they changed."""
