"""What a model or a plan can do to the private tree."""
