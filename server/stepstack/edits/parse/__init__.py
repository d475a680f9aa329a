"""Reads a model's reply into prose, edits and a plan."""
