"""The recorded state of each project's container."""
