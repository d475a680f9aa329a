"""The editor's state as the server knows it: options, folders, documents and diagnostics."""
