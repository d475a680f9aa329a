"""Syntax, lint, types, tests and scripts, made into a verdict."""
