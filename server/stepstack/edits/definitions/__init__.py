"""Merges functions, classes and imports into a source file by name."""
