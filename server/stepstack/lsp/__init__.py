"""The language server, which is the front end for editors."""
