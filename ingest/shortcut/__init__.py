"""Lets an ingest with nothing new answer before Django starts.

A pass depends on files, folders and a few variables. `recording` notes them while a pass runs, and leaves a receipt.
`receipt` repeats that pass's answer for as long as none of them has changed.
"""
