"""The ways in which a step talks to a model."""
