"""Handlers for the editor's messages. They run on the thread that reads them, so they are quick."""
