"""Project memory: decisions, incidents, rules, entities and observations, each with its evidence."""
