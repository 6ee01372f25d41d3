"""Search: docs/search.md explains the query language and the ranking."""
