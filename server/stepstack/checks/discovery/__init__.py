"""Finds a project's checks without running any of its code."""
