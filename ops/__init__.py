"""Keeping the archive safe and running."""
