"""The project as the user has it: snapshots of disk and buffers, merging, and delivery to disk."""
