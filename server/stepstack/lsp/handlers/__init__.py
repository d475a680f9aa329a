"""One file for each kind of message from the editor. These run on the reading thread."""
