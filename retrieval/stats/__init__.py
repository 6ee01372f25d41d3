"""Tokens, their estimated cost, and the days on which there was work."""
