"""The ways of sharing a budget of characters among a page's results."""
