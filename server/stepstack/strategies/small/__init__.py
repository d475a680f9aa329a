"""The text strategy with every workaround that a small model needs."""
