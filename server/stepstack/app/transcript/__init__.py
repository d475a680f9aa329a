"""Records what happens in a run as the transcript of its conversation."""
