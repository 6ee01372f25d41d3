"""Stores idle conversations in less room: their logs, their blobs and their text in the index."""
