"""The loop: a stack of steps, prompts, repair and the budget."""
