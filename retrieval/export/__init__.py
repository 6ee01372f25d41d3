"""A thread as a file: its original bytes, or a readable format."""
