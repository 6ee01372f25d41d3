"""How workstreams and commitments come out: as JSON, as text, and as a file for another archive."""
