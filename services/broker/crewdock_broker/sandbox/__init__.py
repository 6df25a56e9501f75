"""A project's container, and the commands that run in it."""
