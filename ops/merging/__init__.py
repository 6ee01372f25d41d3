"""Adds what another archive holds to this one."""
