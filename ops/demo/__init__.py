"""`serve --demo`: an invented history, in an archive that lasts as long as the server."""
