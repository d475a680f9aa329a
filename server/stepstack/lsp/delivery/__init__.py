"""Gets changes into an editor, and makes sure that they arrived."""
