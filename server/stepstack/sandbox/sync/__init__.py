"""Decides what the private copy should hold, and writes only what differs."""
