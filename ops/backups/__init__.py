"""Backups: making them, proving that they restore, and restoring them."""
