"""Measures the chat in each front."""
