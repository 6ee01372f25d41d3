"""Finds the commands that were run, and the errors that were met before."""
