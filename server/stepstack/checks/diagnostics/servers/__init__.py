"""Runs language servers on a private copy, and asks them about its files."""
