"""Chooses the excerpts that a prompt shows, and writes them within a token budget."""
