"""Checks Threadark against the real harnesses, which talk to a mock model. Run it with `make harnesses`."""
