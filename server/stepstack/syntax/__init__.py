"""Outlines, syntax errors and other facts about source text. Nothing here runs a program."""
