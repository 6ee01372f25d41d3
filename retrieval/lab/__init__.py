"""The search lab: where a search spends its time, why it ranks as it does, and how well it does."""
