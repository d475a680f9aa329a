"""Finds outlines, syntax errors and other facts about source text, without running a program."""
