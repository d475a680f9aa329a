"""Packages that commands install for a run, kept apart from the user's environment."""
