"""Turns a model's reply into the new bytes of files."""
