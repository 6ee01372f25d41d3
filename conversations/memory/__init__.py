"""Project memory: what was settled, with its evidence. `records` reads it from the journal, and `changes` writes it."""
