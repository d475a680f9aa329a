"""The `stepstack.*` commands. They run on worker threads, so they may wait."""
