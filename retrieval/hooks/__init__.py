"""Memory that a harness adds to its agent's context, unasked."""
