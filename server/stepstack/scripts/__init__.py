"""Writes, checks and tries scripts that use a repository's real entry points."""
