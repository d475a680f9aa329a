"""Reads what a repository can run and how it is called, without importing or running it."""
