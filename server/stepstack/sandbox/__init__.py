"""The private copy of a project, and the commands that run in it."""
