"""Stops commands from writing outside the private copy and from using the network."""
