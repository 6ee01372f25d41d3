"""What is kept: the truth log, the index and the provider API."""
