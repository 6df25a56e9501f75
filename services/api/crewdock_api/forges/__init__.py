"""What arrives from a forge, and what is said there."""
