"""Copies records into the truth log without interpreting them."""
