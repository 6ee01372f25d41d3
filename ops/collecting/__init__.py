"""Turning collectors on and off, saying how they are doing, and taking visits from the browser extension."""
