"""Tells people when a session needs them, is delivered or is stuck."""
