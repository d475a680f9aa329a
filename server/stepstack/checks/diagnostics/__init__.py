"""Finds what a change breaks where no gate or test of the project looks."""
