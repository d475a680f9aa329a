"""Chooses what a model sees of a project: an index, a ranking, and excerpts that fit a window."""
