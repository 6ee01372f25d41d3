"""Wiring: settings, the database backend and the command line."""
