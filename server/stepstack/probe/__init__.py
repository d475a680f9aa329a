"""Code that runs in the project's own Python, 3.9 or later. It imports nothing of ours."""
