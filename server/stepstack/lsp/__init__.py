"""The language server: thin handlers, positions, and delivery to editors."""
