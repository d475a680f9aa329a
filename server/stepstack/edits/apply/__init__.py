"""Applies a parsed reply to a snapshot."""
