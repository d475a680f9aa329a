"""Makes exact changes that need no model: renaming a symbol and moving a module."""
