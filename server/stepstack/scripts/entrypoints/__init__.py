"""What a repository can run and how it is called, read without importing or running it."""
