"""Real forgetting: of threads, and of leaked secrets."""
