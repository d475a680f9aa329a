"""Reads the project's folder: which files it holds, which are ignored, and which have changed."""
