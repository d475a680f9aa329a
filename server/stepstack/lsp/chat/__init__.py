"""Shows conversations in the editor: to a plugin as updates, and otherwise as a document."""
