"""Saves what the index holds of a damaged log before that is thrown away, since it may be the last copy."""
