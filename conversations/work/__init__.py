"""Workstreams and commitments. `activity`, `grouping`, `promises` and `deadlines` are rules with no I/O."""
