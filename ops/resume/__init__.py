"""Continuing a thread in the harness that it came from."""
