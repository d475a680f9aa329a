"""Benchmarks of `stepstack script`: writing scripts, and checking them without running."""
