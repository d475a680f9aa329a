"""Runs tests and compares their results with the baseline's."""
