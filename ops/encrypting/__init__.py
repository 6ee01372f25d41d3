"""Encrypting an archive in place, undoing that, and changing its passphrase."""
