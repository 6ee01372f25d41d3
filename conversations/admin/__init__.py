"""Django's admin over the index: read-only, masked, and with no tables of its own. Only the server imports it."""
