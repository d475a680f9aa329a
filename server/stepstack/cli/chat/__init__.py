"""`stepstack chat`: a conversation in the terminal."""
