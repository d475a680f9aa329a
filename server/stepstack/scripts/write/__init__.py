"""Turns a request into a script that has been checked against the repository, and tried."""
