"""How conversations come out: search, reading and export."""
