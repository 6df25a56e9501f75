"""The `crewdock` command."""
