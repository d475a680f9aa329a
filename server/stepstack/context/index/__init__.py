"""Indexes a project's words, names and imports, and ranks its files against a query."""
