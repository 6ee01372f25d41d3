"""The truth log, as docs/format.md specifies it. Nothing here needs Django."""
