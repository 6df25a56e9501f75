"""What agents and people decide, versioned per project."""
