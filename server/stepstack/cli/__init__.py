"""The terminal and CI front end."""
