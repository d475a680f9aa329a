"""What release 0.1.0 did, as tests. README.md explains the folder."""
