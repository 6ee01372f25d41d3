"""Where the frames of an encrypted archive get their key."""

from conversations.keys import age, vault

# Whoever catches `ArchiveError` as a sign of damage must let this through.
LockedError = age.KeyUnavailableError
Cipher = age.Key
cipher = vault.opening_key
