"""Whether the archive is safe: `status`, the nightly round, and the home and health pages."""
