"""Which conversations are behind a file, a line, a commit or a pull request."""
