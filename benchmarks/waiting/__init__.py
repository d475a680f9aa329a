"""How long a user waits, beside Codex CLI and Aider."""
