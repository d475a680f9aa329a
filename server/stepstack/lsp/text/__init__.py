"""Positions, differences and marks in the text of a buffer."""
