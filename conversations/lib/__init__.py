"""Plumbing that every app shares: the archive's folder, configuration, errors, git, time and commands."""
