"""How project memory comes out: recall, one record with its evidence, and the summary for an agent's start-up."""
