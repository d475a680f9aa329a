"""Runs a project's own formatters on changed files, before the checks."""
