"""Letting others in: tokens, OAuth for hosted assistants, and how far the server reaches."""
