"""Showing a session: its live feed, its events and its proposals."""
