"""The script feature: from a request to a command that runs in this repository."""
