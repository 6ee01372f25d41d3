"""Parses the truth log into the index."""
