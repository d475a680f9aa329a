"""Runs work in the background, and keeps the editor informed about it."""
