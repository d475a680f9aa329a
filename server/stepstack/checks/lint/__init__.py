"""Runs linters and type checkers and compares their findings with the baseline's."""
