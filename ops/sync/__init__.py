"""Keeps one history on several machines, through a remote that holds only encrypted objects."""
