"""Agents and their turns. The only service that holds model keys."""
