"""One history on every machine, through an encrypted remote."""
