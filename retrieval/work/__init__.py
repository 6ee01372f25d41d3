"""Workstreams and commitments: how they are worked out, corrected and shown."""
