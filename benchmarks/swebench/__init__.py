"""Runs SWE-bench-format tasks, and writes the predictions that the official harness scores."""
