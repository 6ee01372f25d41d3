"""Shell completion, derived from the parsers of the verbs."""
