"""Offers from one agent to the next, and their acceptance."""
