"""The Staff Engineer: an RFC on a recurring problem."""
