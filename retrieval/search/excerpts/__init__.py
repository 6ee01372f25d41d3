"""Chooses the sentences that are likeliest to answer a query. docs/search.md explains the recipe."""
