"""Managing sources: what they hold, which are let in, and repair when a format drifts."""
