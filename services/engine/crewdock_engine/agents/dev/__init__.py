"""A dev agent: one task in one checkout."""
