"""From a model's reply to the new bytes of files."""
