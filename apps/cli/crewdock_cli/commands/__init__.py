"""The commands: their arguments, and one call each to the code that does the work."""
