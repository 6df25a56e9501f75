"""Creative: the need and its business rules."""
