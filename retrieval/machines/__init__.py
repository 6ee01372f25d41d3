"""Listing and renaming the machines that threads came from."""
