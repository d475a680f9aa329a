"""A service built in an empty folder, scored by a hidden test for each feature."""
