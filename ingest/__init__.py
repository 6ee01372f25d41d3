"""How conversations get in: providers, capture and projection."""
