"""Frozen types and pure rules. Nothing here does I/O."""
