"""Suggested memory: what a project's history shows to be worth keeping. Rules find it, and a person decides."""
