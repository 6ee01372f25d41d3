"""Keys, passphrases and the system keyring. It needs no Django, and imports its libraries only when they are used."""
